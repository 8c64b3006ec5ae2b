#include "recipes/sources.hpp"

#include "core/fail.hpp"

namespace lockstep::recipes {
namespace {

/// Whether an error says that the data has no such feature, or several, rather than that it is bad.
bool cannot_find(std::string_view feature, const Error& error) {
  return (error.kind() == ErrorKind::missing_feature || error.kind() == ErrorKind::ambiguous) &&
         error.option() == feature;
}

}  // namespace

data::ImageOptions image_options(const DataOptions& options) {
  data::ImageOptions features{.image = options.image.value_or(""),
                              .id = options.id.value_or(""),
                              .raw_shape = options.raw_shape.value_or(Shape()),
                              .skip_bad_records = options.skip_bad_records};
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

bool is_table(const std::string& path, const DataOptions& options) {
  // A folder is never one, and may take long to list.
  std::error_code ignored;
  return !options.image && std::filesystem::is_regular_file(path, ignored) &&
         data::layout_of(path) == data::Layout::table;
}

data::TableOptions table_options(const DataOptions& options) {
  if (options.label.size() > 1) {
    fail(ErrorKind::usage, "a table of numbers takes one {}.", OptionName("label"));
  }
  return {.label = options.label.empty() ? "" : options.label[0],
          .id = options.id.value_or(""),
          .skip_bad_records = options.skip_bad_records};
}

Source::Source(const std::string& path, const DataOptions& options,
               const std::vector<std::string>& keep)
    : layout(data::layout_of(path)) {
  if (options.label.size() > 1) {
    fail(ErrorKind::usage, "this takes one {} at a time.", OptionName("label"));
  }
  const auto open = [&](bool labelled) {
    if (layout == data::Layout::table && !options.image) {
      data::TableOptions wanted = table_options(options);
      wanted.labelled = labelled;
      wanted.keep = keep;
      const data::TableSet set = data::table(path, wanted);
      std::tie(dataset, classes, label_name, columns) =
          std::tie(set.dataset, set.classes, set.label_name, set.columns);
      return;
    }
    data::ImageOptions features = image_options(options);
    features.labelled = labelled;
    features.keep = keep;
    const data::ImageSet set = data::images(path, features);
    std::tie(dataset, classes, label_name) = std::tie(set.dataset, set.classes, set.label_name);
    has_images = true;
  };
  try {
    open(true);
  } catch (const Error& error) {
    lack = error;
    if (options.label.empty() && cannot_find("label", error)) {
      open(false);
    } else if (layout == data::Layout::tfrecords &&
               ((!options.image && cannot_find("image", error)) ||
                (!options.id && cannot_find("id", error)))) {
      dataset = data::tfrecords(path, {options.skip_bad_records});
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

}  // namespace lockstep::recipes
