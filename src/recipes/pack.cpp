// `verify` and `pack`, which both read and decode all of DATA.
#include <algorithm>
#include <charconv>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "lockstep/files.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/sources.hpp"

namespace lockstep::recipes {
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

data::Dataset as_records(const Source& source, const PackOptions& options) {
  const Extent size = validated(Options{.size = options.size}).size.value_or(Extent());
  data::Dataset examples = *source.dataset;
  if (options.data.skip_bad_records) examples = checked(examples, source.has_images);
  // Other readers shuffle through a buffer, which cannot mix shards that are sorted by class.
  if (!source.classes.empty()) examples = examples.shuffle().with_seed(options.seed);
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

RecordCounts verify(const std::string& data, const DataOptions& options, Location where) {
  const CallSite site(where);
  DataOptions skipping = validated(options);
  skipping.skip_bad_records = true;
  const Source source(data, skipping);
  if (source.lack) {
    log_warning("Checking no {}: {}",
                source.has_images || !source.columns.empty() ? "labels" : "images or labels",
                source.lack->message());
  }
  const data::Dataset good = checked(*source.dataset, source.has_images);
  return {good.examples(), good.skipped()};
}

RecordCounts pack(const std::string& data, const fs::path& out, const PackOptions& options,
                  Location where) {
  const CallSite site(where);
  if (options.shards) require_count("shards", *options.shards);
  if (std::error_code ignored;
      !options.overwrite && fs::is_directory(out, ignored) && !shards_in(out).empty()) {
    fail(ErrorKind::already_exists, "{} holds shards already.", Subject(out),
         Hint("Choose another {}, or pass {}.", OptionName("out"), OptionName("overwrite")));
  }
  const Source source(data, validated(options.data), options.keep);
  // Packing must not lose labels just because it was not told which they are.
  if (source.lack && source.lack->kind() == ErrorKind::ambiguous) throw Error(*source.lack);
  if (source.lack) log_warning("Packing without labels: {}", source.lack->message());
  if (!source.has_images && options.size)
    fail(ErrorKind::usage, "{} needs images.", OptionName("size"));

  // An example to a batch, as kept features may differ in shape.
  const data::Pass pass = as_records(source, options).batch(1).prefetch({.batches = 32}).pass(0);
  const std::int64_t shards =
      std::min(options.shards.value_or((pass.size() - 1) / usual_shard_records + 1), pass.size());
  prepare_folder(out);
  const Staging staging(out);
  for (std::int64_t shard = 0, position = 0; shard < shards; ++shard) {
    RecordWriter writer(staging.folder() / fmt::format("part-{:05}-of-{:05}.tfrec", shard, shards));
    for (; position < (shard + 1) * pass.size() / shards; ++position)
      writer.write(pass[position].read());
    writer.close();
  }
  staging.publish();
  report_skipped(*source.dataset);
  return {pass.size(), source.dataset->skipped(), shards};
}

}  // namespace lockstep::recipes
