#include "recipes/sources.hpp"

#include "core/fail.hpp"
#include "data/image/convert.hpp"
#include "data/skipping.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/records.hpp"
#include "recipes/output.hpp"

namespace lockstep::recipes {
namespace {

/// Whether an error says that the data has no such feature, or several, rather than that it is bad.
bool cannot_find(std::string_view feature, const Error& error) {
  return (error.kind() == ErrorKind::missing_feature || error.kind() == ErrorKind::ambiguous) &&
         error.option() == feature;
}

std::vector<std::string> paths_of(const std::string& data, const DataOptions& options) {
  std::vector<std::string> paths = options.more;
  paths.insert(paths.begin(), data);
  return paths;
}

/// Empty unless all parts are TFRecords.
std::function<data::Dataset()> records_in(const data::Probe& probe, bool skip_bad_records) {
  data::Paths files;
  for (const data::Found& part : probe.parts) {
    if (part.layout != data::Layout::tfrecords || part.records) return {};
    files.insert(files.end(), part.listing.files.begin(), part.listing.files.end());
  }
  return [files, skip_bad_records] {
    const auto log = data::skip_log_if(skip_bad_records);
    data::Remarks heard_already;
    return data::from_source(data::open_records(files, log.get(), heard_already), log);
  };
}

}  // namespace

data::ImageOptions image_options(const DataOptions& options) {
  data::ImageOptions features{.image = options.image.value_or(""),
                              .id = options.id.value_or(""),
                              .raw_shape = options.raw_shape.value_or(Shape()),
                              .skip_bad_records = options.skip_bad_records,
                              .images = options.images.value_or(""),
                              .ignore = options.ignore};
  if (options.label.size() == 1) {
    features.label = options.label[0];
    return features;
  }
  for (const std::string& name : options.label) {
    if (features.labels.contains(name)) {
      fail(ErrorKind::usage, "{} is given twice.", OptionName("label", name));
    }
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

data::TableOptions table_options(const DataOptions& options) {
  if (options.label.size() > 1) {
    fail(ErrorKind::usage, "a table of numbers takes one {}.", OptionName("label"),
         Hint("Several columns can be learnt with {} or {}.", OptionName("task", "regress"),
              OptionName("task", "multi-label")));
  }
  return {.label = options.label.empty() ? "" : options.label[0],
          .id = options.id.value_or(""),
          .skip_bad_records = options.skip_bad_records,
          .ignore = options.ignore,
          .gaps = !options.skip_bad_records};
}

DataOptions without_targets(DataOptions options, Task task) {
  if (task != Task::classify) options.label.clear();
  return options;
}

Probed::Probed(const std::string& data, const DataOptions& options, data::Purpose purpose,
               const data::ImageOptions& features)
    : probe(paths_of(data, options), purpose, features, remarks) {
  if (options.images &&
      std::ranges::none_of(probe.parts, [](const auto& part) { return !!part.sheet; })) {
    fail(ErrorKind::usage, "{} is for a file that lists images, and {} is not one.",
         OptionName("images"), Subject(data), Hint("Give the list as DATA."));
  }
}

bool Probed::has_columns() const {
  return std::ranges::all_of(probe.parts, [](const data::Found& part) { return !!part.sheet; });
}

data::ImageSet Probed::images(const data::ImageOptions& features) {
  data::ImageSet set = data::open_images(probe.parts, features, schema, remarks);
  inputs.add(probe.parts, set.dataset);
  return set;
}

data::TableSet Probed::table(const data::TableOptions& options, bool keeps_row_numbers) {
  data::TableSet set = data::open_table(probe.parts, options, schema, remarks, keeps_row_numbers);
  inputs.add(probe.parts, set.dataset);
  return set;
}

data::TableSet Probed::pixels(data::TableOptions options, const Shape& shape) {
  options.center = options.categories = options.gaps = false;
  schema.pixels = shape.elements();
  data::TableSet set = table(options);
  set.dataset = data::pixel_columns(set, shape, probe.parts[0].path);
  return set;
}

Source::Source(const std::string& path, const DataOptions& options, data::Purpose purpose,
               const std::vector<std::string>& keep) {
  if (options.label.size() > 1) {
    fail(ErrorKind::usage, "this takes one {} at a time.", OptionName("label"));
  }
  data::ImageOptions features = image_options(options);
  features.keep = keep;
  std::optional<Probed> found;
  const auto open = [&](bool labelled) {
    features.labelled = labelled;
    if (!found)
      found.emplace(path, options, labelled ? purpose : data::Purpose::everything, features);
    layout = found->probe.layout();
    records = records_in(found->probe, options.skip_bad_records);
    if (found->is_table()) {
      data::TableOptions wanted = table_options(options);
      wanted.labelled = labelled;
      wanted.keep = keep;
      wanted.categories = true;
      // That is `verify`, to which only what `train` would refuse is bad.
      if (purpose == data::Purpose::everything) wanted.gaps = true;
      has_images = options.raw_shape.has_value();
      data::TableSet set =
          has_images ? found->pixels(wanted, *options.raw_shape) : found->table(wanted);
      if (has_images) set.columns.clear();
      std::tie(dataset, classes, label_name, columns) =
          std::tie(set.dataset, set.classes, set.label_name, set.columns);
      return;
    }
    const data::ImageSet set = found->images(features);
    std::tie(dataset, classes, label_name) = std::tie(set.dataset, set.classes, set.label_name);
    has_images = true;
  };
  try {
    open(true);
  } catch (const Error& error) {
    lack = error;
    if (options.label.empty() && cannot_find("label", error)) {
      open(false);
    } else if (records && ((!options.image && cannot_find("image", error)) ||
                           (!options.id && cannot_find("id", error)))) {
      dataset = records();
      found->inputs.add(found->probe.parts, *dataset);
    } else {
      throw;
    }
  }
  report(found->remarks);
  inputs = found->inputs;
}

data::Dataset checked(const data::Dataset& dataset, bool has_images) {
  return dataset.filter([has_images](const Arrays& example) {
    // However small the result, all of the file is read.
    if (has_images)
      image::convert(example["image"],
                     {.size = {1, 1}, .channels = 0, .decoding = image::any_decoding});
    return true;
  });
}

}  // namespace lockstep::recipes
