// `data inspect`: what DATA holds, as text, as JSON and as a contact sheet.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "output.hpp"
#include "recipe.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::int64_t sampled_images = 64;
constexpr std::size_t most_listed_classes = 50;

const char* name_of(data::Layout layout) {
  switch (layout) {
    case data::Layout::tfrecords: return "tfrecords";
    case data::Layout::image_files: return "image_files";
    case data::Layout::image_list: return "image_list";
    case data::Layout::idx: return "idx";
    case data::Layout::table: break;
  }
  return "table";
}

/// The least and the greatest of some numbers.
struct Range {
  void add(std::int64_t value) { low = std::min(low, value), high = std::max(high, value); }
  [[nodiscard]] bool empty() const { return low > high; }

  std::int64_t low = INT64_MAX;
  std::int64_t high = INT64_MIN;
};

void to_json(Json& json, const Range& range) { json = {range.low, range.high}; }

/// What one feature is like, over the examples that have it.
struct Feature {
  void add(const Array& array) {
    if (records++ == 0) shape = array.shape();
    same_shape = same_shape && array.shape() == shape;
    // An empty list may have been stored without a kind.
    if (array.elements() > 0 || dtypes.empty())
      dtypes[to_string(array.dtype())] += array.elements();
    lengths.add(array.elements());
    if (array.dtype() == i64) {
      for (const std::int64_t value : array.values<std::int64_t>()) values.add(value);
    }
    if (array.dtype() == bytes) {
      for (const std::string& text : array.values<std::string>()) sizes.add(std::ssize(text));
    }
  }

  [[nodiscard]] Json summary() const {
    std::string kinds;
    for (const auto& [dtype, elements] : dtypes) {
      if (elements > 0 || lengths.high == 0)
        kinds += (kinds.empty() ? "" : " or ") + std::string(dtype);
    }
    Json json = {{"dtype", kinds},
                 {"shape", same_shape ? Json(shape.dims()) : Json()},
                 {"records", records}};
    if (!same_shape) json["length"] = lengths;
    if (!values.empty()) json["values"] = values;
    if (!sizes.empty()) json["bytes"] = sizes;
    return json;
  }

  std::int64_t records = 0;
  std::map<std::string_view, std::int64_t> dtypes;
  Shape shape;
  bool same_shape = true;
  Range lengths;
  Range values;
  Range sizes;
};

/// Reads every example. Returns their features, and leaves in `dataset` those that could be read.
Json survey_features(data::Dataset& dataset) {
  std::mutex mutex;
  std::map<std::string, Feature> features;
  dataset = dataset.filter([&](const Arrays& example) {
    const std::lock_guard lock(mutex);
    for (const auto& [name, array] : example) features[name].add(array);
    return true;
  });
  Json json = Json::object();
  for (const auto& [name, feature] : features) json[name] = feature.summary();
  return json;
}

/// Decodes some images from all over the set.
Json survey_images(const data::Dataset& images) {
  const data::Dataset sample = images.shuffle().take(sampled_images);
  Range sides[3];
  std::int64_t failures = 0;
  std::string first_failure;
  for (std::int64_t i = 0; i < sample.examples(); ++i) {
    try {
      const Shape shape = image::convert(sample.example(i)["image"], {.channels = 0}).shape();
      for (int axis = 0; axis < 3; ++axis) sides[axis].add(shape[axis]);
    } catch (const Error& error) {
      if (failures++ == 0) first_failure = error.message();
    }
  }
  Json json = {{"sampled", sample.examples()}, {"undecodable", failures}};
  if (failures > 0) json["error"] = first_failure.substr(0, first_failure.find('\n'));
  if (failures < sample.examples()) {
    json.update({{"height", sides[0]}, {"width", sides[1]}, {"channels", sides[2]}});
  }
  return json;
}

Json count_classes(const Source& source) {
  std::vector<std::int64_t> counts(source.classes.size());
  const Array labels = source.dataset->column("label");
  for (const std::int32_t label : labels.values<std::int32_t>()) ++counts[label];
  // Built as a list, since an ordered object searches all its keys for each new one.
  std::vector<std::pair<const std::string, Json>> entries;
  entries.reserve(counts.size());
  for (std::size_t i = 0; i < counts.size(); ++i)
    entries.emplace_back(source.classes[i], counts[i]);
  return Json::object_t(entries.begin(), entries.end());
}

std::string range_text(const Json& range) {
  return range[0] == range[1] ? range[0].dump() : range[0].dump() + " to " + range[1].dump();
}

void print_features(const Json& report) {
  std::size_t width = 0;
  for (const auto& entry : report["features"].items()) width = std::max(width, entry.key().size());
  fmt::print("features\n");
  for (const auto& [name, feature] : report["features"].items()) {
    std::string line = feature["dtype"];
    line += feature["shape"].is_null()
                ? "[" + range_text(feature["length"]) + "]"
                : to_string(Shape(feature["shape"].get<std::vector<std::int64_t>>()));
    if (feature.contains("values")) line += ", values " + range_text(feature["values"]);
    if (feature.contains("bytes")) line += ", " + range_text(feature["bytes"]) + " bytes";
    if (feature["records"] != report["records"])
      line += ", in " + feature["records"].dump() + " records";
    fmt::print("  {:{}}  {}\n", name, width, line);
  }
}

void print_text(const Json& report) {
  const auto text = [](const Json& value) { return value.get<std::string>(); };
  fmt::print("layout {}\nrecords {}\n", text(report["layout"]), report["records"].dump());
  print_features(report);
  if (report.contains("columns")) {
    fmt::print("columns\n");
    for (const Json& name : report["columns"]) fmt::print("  {}\n", text(name));
  }
  if (const auto images = report.find("images"); images != report.end()) {
    fmt::print("images, from a sample of {}\n", images->at("sampled").dump());
    for (const char* side : {"height", "width", "channels"}) {
      if (images->contains(side)) fmt::print("  {} {}\n", side, range_text(images->at(side)));
    }
    if (images->contains("error")) {
      fmt::print("  {} cannot be decoded: {}\n", images->at("undecodable").dump(),
                 text(images->at("error")));
    }
  }
  if (const auto classes = report.find("classes"); classes != report.end()) {
    const auto [rarest, commonest] = std::minmax_element(classes->begin(), classes->end());
    fmt::print("classes {}, in \"{}\", of {} records each\n", classes->size(),
               text(report["label"]), range_text({*rarest, *commonest}));
    const double total = report["records"];
    std::size_t listed = 0;
    for (const auto& [name, count] : classes->items()) {
      if (listed++ == most_listed_classes) break;
      fmt::print("  {:>7} {:5.1f}%  {}\n", count.dump(), 100 * count.get<double>() / total, name);
    }
    if (classes->size() > most_listed_classes) fmt::print("  --json lists them all\n");
  }
  if (report.contains("note")) fmt::print("note: {}\n", text(report["note"]));
}

/// A grid of images, each prepared as `train` would with the same options.
void write_preview(const InspectCommand& command, const data::Dataset& images) {
  constexpr std::int64_t columns = 8;
  constexpr std::int64_t rows = 4;
  constexpr std::int64_t gap = 2;
  TrainCommand training;
  training.size = command.size;
  training.augment = command.augment;
  const Recipe recipe(training, images);
  Array tiles = recipe.augmentation.decode(images, recipe.format)
                    .shuffle()
                    .repeat()
                    .with_seed(command.seed)
                    .batch(rows * columns)
                    .pass(0)[0]
                    .read()["image"];
  if (const Mixer mix = recipe.augmentation.mixer()) {
    const RandomStream keys(command.seed);
    tiles = eval([&](const Tensor& batch) { return mix(batch, keys.next_key()).images; }, tiles);
  }
  const auto [height, width] = recipe.format.size;
  const std::int64_t channels = recipe.format.channels;
  Array sheet(u8, {rows * (height + gap) - gap, columns * (width + gap) - gap, channels});
  const std::span<std::uint8_t> levels = sheet.mutable_values<std::uint8_t>();
  std::ranges::fill(levels, 255);
  const std::uint8_t* line = tiles.values<std::uint8_t>().data();
  for (std::int64_t tile = 0; tile < rows * columns; ++tile) {
    for (std::int64_t y = 0; y < height; ++y, line += width * channels) {
      const std::int64_t corner =
          (tile / columns * (height + gap) + y) * sheet.shape()[1] + tile % columns * (width + gap);
      std::copy_n(line, width * channels, &levels[corner * channels]);
    }
  }
  prepare_file("--preview", command.preview, {command.data.path});
  image::write(command.preview, sheet);
  fmt::print(stderr, "Wrote {}, with --size {}x{} --augment {}\n", command.preview, height, width,
             recipe.augmentation.describe());
}

}  // namespace

void run(const InspectCommand& command) {
  const Source source(command.data);
  if (!command.preview.empty() && !source.has_images) {
    throw Error(fmt::format("--preview needs images, and {} has none to show.", command.data.path));
  }
  // Records are described as they are stored, and the other layouts as a program gets them.
  data::Dataset stored = source.layout == data::Layout::tfrecords
                             ? data::tfrecords(command.data.path, {command.data.skip_bad_records})
                             : *source.dataset;
  const Json features = survey_features(stored);
  Json report = {
      {"layout", name_of(source.layout)}, {"records", stored.examples()}, {"features", features}};
  if (!source.columns.empty()) report["columns"] = source.columns;
  if (source.has_images) report["images"] = survey_images(*source.dataset);
  if (!source.classes.empty()) {
    report["label"] = source.label_name;
    report["classes"] = count_classes(source);
  }
  if (!source.lack.empty()) report["note"] = source.lack;
  if (!command.preview.empty()) write_preview(command, *source.dataset);
  report_skipped(*source.dataset);
  if (command.json) {
    fmt::print("{}\n", report.dump(-1, ' ', false, Json::error_handler_t::replace));
  } else {
    print_text(report);
  }
}

}  // namespace lockstep::cli
