#include "sources.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <nlohmann/json.hpp>

#include "output.hpp"

namespace lockstep::cli {
namespace {

Shape parse_raw_shape(const std::string& text) {
  if (text.empty()) return {};
  std::vector<std::int64_t> sizes;
  const char* const end = text.data() + text.size();
  for (const char* next = text.data(); sizes.size() < 3; ++next) {
    next = std::from_chars(next, end, sizes.emplace_back()).ptr;
    if (sizes.back() < 1 || sizes.back() > (sizes.size() < 3 ? 65536 : 4)) break;
    if (next == end && sizes.size() > 1) return sizes;
    if (next == end || (*next != 'x' && *next != 'X')) break;
  }
  throw UsageError("--raw-shape takes HxW or HxWxC, such as 32x32x3, but got \"" + text + "\".");
}

/// Whether an error says that the data has no such thing, or several, rather than that it is bad.
bool says_any(const Error& error, std::initializer_list<std::string_view> phrases) {
  const std::string_view message = error.message();
  return std::ranges::any_of(phrases,
                             [&](auto phrase) { return message.find(phrase) != message.npos; });
}

}  // namespace

data::ImageOptions image_options(const DataOptions& options) {
  data::ImageOptions features{.image = options.image,
                              .id = options.id,
                              .raw_shape = parse_raw_shape(options.raw_shape),
                              .skip_bad_records = options.skip_bad_records};
  if (options.labels.size() == 1) {
    features.label = options.labels[0];
    return features;
  }
  for (const std::string& name : options.labels) {
    if (features.labels.contains(name)) throw UsageError("--label " + name + " is given twice.");
    features.labels.set(name, {});
  }
  return features;
}

void fix_classes(data::ImageOptions& features, const Heads& heads) {
  if (heads.size() == 1) {
    features.classes = heads.begin()->second;
  } else {
    features.labels = heads;
  }
}

std::string given_or_remembered(const Model& model, const std::string& given, const char* option) {
  const std::string* stored = model.metadata().find(option);
  return given.empty() && stored != nullptr ? *stored : given;
}

DataOptions remembered_features(const Model& model, DataOptions given) {
  given.image = given_or_remembered(model, given.image, "image");
  given.id = given_or_remembered(model, given.id, "id");
  given.raw_shape = given_or_remembered(model, given.raw_shape, "raw-shape");
  return given;
}

bool is_table(const DataOptions& options) {
  // A folder is never one, and may take long to list.
  std::error_code ignored;
  return options.image.empty() && std::filesystem::is_regular_file(options.path, ignored) &&
         data::layout_of(options.path) == data::Layout::table;
}

data::TableOptions table_options(const DataOptions& options) {
  if (options.labels.size() > 1) throw UsageError("a table of numbers takes one --label.");
  return {.label = options.labels.empty() ? "" : options.labels[0],
          .id = options.id,
          .skip_bad_records = options.skip_bad_records};
}

std::string encode_columns(const std::vector<std::string>& columns) {
  return nlohmann::json(columns).dump();
}

std::vector<std::string> columns_of(const Model& model) {
  const std::string* text = model.metadata().find("columns");
  try {
    return text != nullptr ? nlohmann::json::parse(*text).get<std::vector<std::string>>()
                           : std::vector<std::string>();
  } catch (const nlohmann::json::exception&) {
    throw Error(
        "the \"columns\" in the run's config.json are not a list of names.\n  Copy the file "
        "again.");
  }
}

Source::Source(const DataOptions& options, const std::vector<std::string>& keep)
    : layout(data::layout_of(options.path)) {
  if (options.labels.size() > 1) throw UsageError("this command takes one --label at a time.");
  const auto open = [&](bool labelled) {
    if (layout == data::Layout::table && options.image.empty()) {
      data::TableOptions wanted = table_options(options);
      wanted.labelled = labelled;
      wanted.keep = keep;
      const data::TableSet set = data::table(options.path, wanted);
      std::tie(dataset, classes, label_name, columns) =
          std::tie(set.dataset, set.classes, set.label_name, set.columns);
      return;
    }
    data::ImageOptions features = image_options(options);
    features.labelled = labelled;
    features.keep = keep;
    const data::ImageSet set = data::images(options.path, features);
    std::tie(dataset, classes, label_name) = std::tie(set.dataset, set.classes, set.label_name);
    has_images = true;
  };
  try {
    open(true);
  } catch (const Error& error) {
    lack = error.message();
    if (options.labels.empty() && says_any(error, {" has no label.", " has no labels.",
                                                   "could be the label:", "for the label:"})) {
      open(false);
    } else if (layout == data::Layout::tfrecords &&
               says_any(error, {" holds no image", "could be the image:", "could be the id:"})) {
      dataset = data::tfrecords(options.path, {options.skip_bad_records});
    } else {
      throw;
    }
  }
}

data::Dataset checked(const data::Dataset& dataset, bool has_images) {
  return dataset.filter([has_images](const Arrays& example) {
    // However small the result, all of the file is read.
    if (has_images) image::convert(example["image"], {.size = {1, 1}, .channels = 0});
    return true;
  });
}

std::int64_t report_skipped(const data::Dataset& dataset) {
  constexpr std::size_t most_listed = 10;
  const std::vector<std::string> causes = dataset.skipped();
  if (causes.empty()) return 0;
  note(fmt::format("Skipped {} bad record{}:", causes.size(), causes.size() == 1 ? "" : "s"));
  for (std::size_t i = 0; i < std::min(causes.size(), most_listed); ++i) note("  " + causes[i]);
  if (causes.size() > most_listed) note("  `lockstep data verify` lists them all.");
  return std::ssize(causes);
}

}  // namespace lockstep::cli
