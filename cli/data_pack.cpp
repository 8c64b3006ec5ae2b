// `data verify` and `data pack`, which both read and decode all of DATA.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "classifier.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t usual_shard_records = 2048;

/// A label as it is spelled, and as an integer where that spells it the same.
std::vector<Array> stored_labels(const std::vector<std::string>& classes) {
  std::vector<Array> numbers;
  std::vector<Array> names;
  for (const std::string& name : classes) {
    std::int64_t number = -1;
    std::from_chars(name.data(), name.data() + name.size(), number);
    if (number >= 0 && std::to_string(number) == name) numbers.push_back(Array::scalar(number));
    names.push_back(Array::scalar(name));
  }
  return numbers.size() == names.size() ? numbers : names;
}

/// An image file: the one given, unless it must be resized or is bare pixels.
Array stored_image(const Array& given, Extent size) {
  const bool is_file = given.dtype() == bytes;
  const bool as_it_is = is_file && size == Extent{};
  const Array pixels = image::convert(given, {as_it_is ? Extent{1, 1} : size, 0});
  if (as_it_is) return given;
  const bool is_jpeg = is_file && given.values<std::string>()[0].starts_with("\xff\xd8");
  return Array::scalar(is_jpeg ? image::encode_jpeg(pixels) : image::encode_png(pixels));
}

data::Dataset as_records(const Source& source, const PackCommand& command) {
  const Extent size = command.size.empty() ? Extent{} : parse_size(command.size);
  data::Dataset examples = *source.dataset;
  if (command.data.skip_bad_records) examples = checked(examples, source.has_images);
  // Other readers shuffle through a buffer, which cannot mix shards that are sorted by class.
  if (!source.classes.empty()) examples = examples.shuffle().with_seed(command.seed);
  return examples.map([size, has_images = source.has_images,
                       labels = stored_labels(source.classes)](Arrays example) {
    if (has_images) example.set("image", stored_image(example["image"], size));
    if (!labels.empty()) {
      example.set("label_index", example["label"]);
      example.set("label", labels[example["label"].values<std::int32_t>()[0]]);
    }
    return example;
  });
}

/// The shards of an earlier pack. Anything else in the folder is left alone.
std::vector<fs::path> shards_in(const fs::path& folder) {
  std::vector<fs::path> shards;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    const std::string name = entry.path().filename().string();
    if (name.starts_with("part-") && name.ends_with(".tfrec")) shards.push_back(entry.path());
  }
  return shards;
}

/// A hidden folder for shards until all are written, since some of them would pass for all.
class Staging {
 public:
  explicit Staging(const fs::path& out) : folder_(out / ".packing") {
    fs::remove_all(folder_);
    prepare_folder(folder_);
  }
  ~Staging() {
    std::error_code ignored;
    fs::remove_all(folder_, ignored);
  }
  Staging(const Staging&) = delete;
  Staging& operator=(const Staging&) = delete;

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  void publish() const {
    const fs::path out = folder_.parent_path();
    for (const fs::path& old : shards_in(out)) fs::remove(old);
    for (const fs::path& shard : shards_in(folder_)) fs::rename(shard, out / shard.filename());
  }

 private:
  fs::path folder_;
};

}  // namespace

void run(const VerifyCommand& command) {
  DataOptions options = command.data;
  options.skip_bad_records = true;
  const Source source(options);
  if (!source.lack.empty()) {
    fmt::print(stderr, "Checking no {}: {}\n",
               source.has_images || !source.columns.empty() ? "labels" : "images or labels",
               source.lack);
  }
  const data::Dataset good = checked(*source.dataset, source.has_images);
  const std::vector<std::string> faults = good.skipped();
  for (const std::string& fault : faults) fmt::print(stderr, "{}\n", fault);
  print_results({{"records", static_cast<double>(good.examples())},
                 {"bad", static_cast<double>(faults.size())}},
                command.json);
  if (faults.empty()) return;
  throw Error(
      fmt::format("{} has {} bad record{}.\n  Mend the data, or train with --skip-bad-records.",
                  options.path, faults.size(), faults.size() == 1 ? "" : "s"));
}

void run(const PackCommand& command) {
  const fs::path out = command.out;
  if (std::error_code ignored;
      !command.overwrite && fs::is_directory(out, ignored) && !shards_in(out).empty()) {
    throw Error(fmt::format(
        "{} holds shards already.\n  Choose another --out, or pass --overwrite.", out.string()));
  }
  const Source source(command.data, command.keep);
  // Packing must not lose labels just because it was not told which they are.
  if (source.lack.find("could be the") != std::string::npos) throw Error(source.lack);
  if (!source.lack.empty()) fmt::print(stderr, "Packing without labels: {}\n", source.lack);
  if (!source.has_images && !command.size.empty()) throw UsageError("--size needs images.");

  // An example to a batch, as kept features may differ in shape.
  const data::Pass pass = as_records(source, command).batch(1).prefetch({.batches = 32}).pass(0);
  const std::int64_t shards =
      std::min(command.shards.value_or((pass.size() - 1) / usual_shard_records + 1), pass.size());
  prepare_folder(out);
  const Staging staging(out);
  for (std::int64_t shard = 0, position = 0; shard < shards; ++shard) {
    RecordWriter writer(staging.folder() / fmt::format("part-{:05}-of-{:05}.tfrec", shard, shards));
    for (; position < (shard + 1) * pass.size() / shards; ++position)
      writer.write(pass[position].read());
    writer.close();
  }
  staging.publish();
  const std::int64_t skipped = report_skipped(*source.dataset);
  print_results({{"records", static_cast<double>(pass.size())},
                 {"shards", static_cast<double>(shards)},
                 {"skipped", static_cast<double>(skipped)}},
                command.json);
}

}  // namespace lockstep::cli
