// `verify` and `pack`, which both read and decode all of DATA.
#include <algorithm>
#include <charconv>
#include <regex>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "io/example.hpp"
#include "io/file.hpp"
#include "io/tfrecord.hpp"
#include "lockstep/files.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/sources.hpp"
#include "recipes/survey.hpp"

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
Array stored_image(const Array& given, Extent size, const image::Decoding& decoding) {
  const bool is_file = given.dtype() == bytes;
  const bool as_it_is = is_file && size == Extent{};
  const Array pixels =
      image::convert(given, {as_it_is ? Extent{1, 1} : size, 0, image::Fit::crop, decoding});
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
  const bool converts =
      source.has_images && (size != Extent() || source.dataset->example(0)["image"].dtype() == f32);
  const image::Decoding decoding = converts ? Survey(*source.dataset).decoding : image::Decoding();
  return examples.map([size, decoding, has_images = source.has_images,
                       labels = stored_labels(source.classes)](Arrays example) {
    if (has_images) example.set("image", stored_image(example["image"], size, decoding));
    if (!labels.empty()) {
      example.set("label_index", example["label"]);
      example.set("label", labels[example["label"].values<std::int32_t>()[0]]);
    }
    return example;
  });
}

/// Ends the first record of a shard without labels, whose features anyone might have chosen. It is
/// field 15 of the Example, which readers of protocol buffers pass over.
constexpr std::string_view mark = "\x7a\x08lockstep";

bool is_own_shard(const fs::path& shard) {
  static const std::regex ours(R"(part-\d{5,}-of-\d{5,}\.tfrec)");
  if (!std::regex_match(shard.filename().string(), ours)) return false;
  try {
    const std::string record = io::RecordFile(shard, io::RecordFile::OnDamage::note).read(0);
    const Arrays first = io::parse_example(record).value_or(Arrays());
    const bool has_labels = first.contains("label") && first.contains("label_index");
    return has_labels || record.ends_with(mark);
  } catch (const Error&) {
    return false;
  }
}

/// Those of an earlier pack. A stranger's would be read as one set with the new ones.
io::Paths shards_to_replace(const fs::path& folder, bool overwrite) {
  io::Paths shards = io::entries_of(folder);
  std::erase_if(shards, [](const fs::path& file) {
    const std::string name = file.filename();
    return !name.starts_with("part-") || !name.ends_with(".tfrec");
  });
  if (!overwrite && !shards.empty()) {
    fail(ErrorKind::already_exists, "{} holds shards already.", Subject(folder),
         Hint("Choose another {}, or pass {}.", OptionName("out"), OptionName("overwrite")));
  }
  for (const fs::path& shard : shards) {
    if (!is_own_shard(shard)) io::fail_in_the_way(shard);
  }
  return shards;
}

}  // namespace

RecordCounts verify(const std::string& data, const DataOptions& options, Location where) {
  const CallSite site(where);
  DataOptions skipping = validated(options);
  skipping.skip_bad_records = true;
  const Source source(data, skipping, data::Purpose::everything);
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
  (void)shards_to_replace(out, options.overwrite);
  const Source source(data, validated(options.data), data::Purpose::training, options.keep);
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
  const FolderLock lock(out);
  const io::Paths old = shards_to_replace(out, options.overwrite);
  source.inputs.require_spared("overwrite", old);
  // Some of the shards would pass for all, so they stay hidden until all are written.
  const io::TemporaryFolder staging(out);
  for (std::int64_t shard = 0, position = 0; shard < shards; ++shard) {
    io::OutputFile file(staging.path() / fmt::format("part-{:05}-of-{:05}.tfrec", shard, shards));
    for (const std::int64_t first = position; position < (shard + 1) * pass.size() / shards;
         ++position) {
      std::string record = io::serialize_example(pass[position].read());
      if (position == first && source.classes.empty()) record += mark;
      file.append(io::frame_record(record));
    }
    file.commit();
  }
  io::remove_files(old);
  for (const fs::path& shard : io::entries_of(staging.path()))
    fs::rename(shard, out / shard.filename());
  report_skipped(*source.dataset);
  return {pass.size(), source.dataset->skipped(), shards};
}

}  // namespace lockstep::recipes
