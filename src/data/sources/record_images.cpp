#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/image/codecs.hpp"
#include "data/scan.hpp"
#include "data/skipping.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/records.hpp"
#include "data/sources/roles.hpp"
#include "data/sources/targets.hpp"

namespace lockstep::data {
namespace {

/// One record, whose errors say which it is.
class Record {
 public:
  Record(const Examples& records, std::int64_t position)
      : records_(records), position_(position), features_(records.get(position)) {}

  /// Pixels if they are stored bare, and else the file that they are encoded as.
  [[nodiscard]] Array image(const Roles& roles, const Shape& raw_shape) const {
    const std::string& name = roles.image;
    const Array& value = feature(name, "image");
    // Only records in memory have shapes.
    if (value.shape().rank() >= 2) return value;
    const bool is_string = value.dtype() == bytes && is_single_value(value);
    const bool is_file = is_string && image::is_encoded(value.values<std::string>()[0]);
    const Shape shape = raw_shape.rank() > 0 ? raw_shape : stated_shape(features_, value);
    // A file may have the stated size by chance. Pixels that start as a file does need `raw_shape`.
    const bool is_bare =
        !is_file ||
        (raw_shape.rank() > 0 && std::ssize(value.values<std::string>()[0]) == shape.elements());
    if (is_bare && shape.rank() > 0) {
      const ErrorSubject subject(records_.describe(position_));
      if (!roles.has_deep_pixels && exceeds_a_byte(value)) {
        fail(ErrorKind::bad_data, "\"{}\" has pixels outside 0 to 255, unlike the first record's.",
             name, Hint("Store pixels of more than 8 bits as floats."));
      }
      const bool is_floats =
          value.dtype() == f32 || roles.has_deep_pixels ||
          (is_string && value.values<std::string>()[0].size() == sizeof(float) * shape.elements());
      return from_raw(value, name, is_floats ? f32 : u8, shape);
    }
    if (!is_string && value.dtype() != bytes && value.elements() > 1) {
      fail(ErrorKind::bad_data, "{}: the image \"{}\" is {}, and its shape is not stated.",
           Subject(records_.describe(position_)), name, to_string(type_of(value)),
           Hint("Give it with {}, or choose another feature with {}.",
                OptionName("raw_shape", "HxWxC"), OptionName("image", "NAME")));
    }
    if (!is_string) fail_type(name, "image", "one encoded file, or pixels of a shape");
    return value;
  }

  [[nodiscard]] std::string text(const std::string& name, std::string_view role) const {
    const Array& value = feature(name, role);
    if (!is_single_value(value)) fail_type(name, role, "one integer or one string");
    return value.dtype() == bytes ? value.values<std::string>()[0]
                                  : std::to_string(value.values<std::int64_t>()[0]);
  }

  [[nodiscard]] std::string label(const std::string& name) const {
    const Array& value = feature(name, "label");
    const std::optional<std::int64_t> number = class_number(value);
    if (!number && !is_single_value(value)) {
      fail(ErrorKind::bad_data,
           "{}: the label must be one whole number, one string or a one-hot list, but \"{}\" is "
           "another {}.",
           Subject(records_.describe(position_)), name, to_string(type_of(value)),
           Hint("Choose another feature with {}, or use {}.", OptionName("label", "NAME"),
                OptionName("task", value.elements() == 1 ? "regress" : "multi-label")));
    }
    std::string spelled = is_single_value(value) ? text(name, "label") : std::to_string(*number);
    if (value.dtype() != bytes && spelled.starts_with('-')) {
      fail(ErrorKind::bad_data, "{} has the label {} in \"{}\", which is out of range.",
           Subject(records_.describe(position_)), spelled, name,
           Hint("Number the classes from 0, and leave out examples that have no label."));
    }
    return spelled;
  }

  [[nodiscard]] const Array& kept(const std::string& name) const {
    if (const Array* value = features_.find(name)) return *value;
    fail(ErrorKind::bad_data, "{} has no feature \"{}\" to keep.",
         Subject(records_.describe(position_)), name,
         Hint("Its features are {}.", quoted_list(features_.names())));
  }

  [[nodiscard]] const Array& feature(const std::string& name, std::string_view role) const {
    if (const Array* value = features_.find(name)) return *value;
    fail(ErrorKind::bad_data, "{} has no {} \"{}\". Its features are {}.",
         Subject(records_.describe(position_)), role, name, quoted_list(features_.names()),
         Hint("Use data that has it, or choose another with {}.",
              OptionName(std::string(role), "NAME")));
  }

 private:
  [[noreturn]] void fail_type(const std::string& name, std::string_view role,
                              std::string_view wanted) const {
    fail(ErrorKind::bad_data, "{}: the {} must be {}, but \"{}\" is {}.",
         Subject(records_.describe(position_)), role, wanted, name,
         to_string(type_of(features_[name])),
         Hint("Choose another feature with {}.", OptionName(std::string(role), "NAME")));
  }

  const Examples& records_;
  std::int64_t position_;
  Arrays features_;
};

/// Each record's image, id and kept features.
class RecordImages final : public InPlaceStage {
 public:
  RecordImages(SharedExamples records, Roles roles, const ImageOptions& options)
      : InPlaceStage(std::move(records)),
        roles_(std::move(roles)),
        keep_(options.keep),
        raw_shape_(options.raw_shape) {}

  Arrays get(std::int64_t position) const override {
    const Record record(input(), position);
    Arrays example;
    example.set("image", record.image(roles_, raw_shape_));
    // A record's identity is its place in the files, which skipping another does not change.
    example.set("id", Array::scalar(roles_.id.empty() ? std::to_string(identity(position))
                                                      : record.text(roles_.id, "id")));
    for (const std::string& name : keep_) example.set(name, record.kept(name));
    return example;
  }

 private:
  Roles roles_;
  std::vector<std::string> keep_;
  Shape raw_shape_;
};

/// From the first record that can be read.
Roles roles_of(const Examples& records, const ImageOptions& options) {
  for (std::int64_t position = 0;; ++position) {
    Arrays record;
    try {
      record = records.get(position);
    } catch (const Error& error) {
      if (options.skip_bad_records && is_bad_example(error) && position + 1 < records.size())
        continue;
      throw;
    }
    return find_roles(record, records.describe(position), options);
  }
}

SharedExamples with_targets(const Examples& records, const SharedExamples& pictures, SkipLog* log,
                            Schema& schema) {
  std::vector<std::vector<Array>> values(records.size());
  const auto good = std::make_shared<Positions>(scan(records, log, [&](std::int64_t i) {
    const Record record(records, i);
    std::vector<Array> own;
    own.reserve(schema.targets.size());
    for (const std::string& name : schema.targets) own.push_back(record.feature(name, "label"));
    values[i] = std::move(own);
    return true;
  }));
  std::erase_if(values, [](const std::vector<Array>& each) { return each.empty(); });
  const SharedExamples sound = selected(pictures, good);
  const auto describe = [&](std::int64_t i) { return sound->describe(i); };
  return annotated(sound, {{"label", record_targets(values, describe, schema)}});
}

}  // namespace

ImageSet record_images(const Found& found, const ImageOptions& options, Schema& schema,
                       Remarks& remarks) {
  const auto log = skip_log_if(options.skip_bad_records);
  const SharedExamples records =
      found.records ? found.records : open_records(found.listing.files, log.get(), remarks);
  ImageOptions named = options;
  if (!schema.targets.empty()) named.label = schema.targets[0];
  const Roles roles = roles_of(*records, named);
  remarks.note("The feature \"{}\" holds the images", roles.image);
  const SharedExamples pictures = std::make_shared<RecordImages>(records, roles, options);
  ImageSet set{from_source(pictures, log), {}, "label"};
  (void)set.dataset.example(0);  // a feature that the options misname is reported now
  if (!options.labelled) return set;
  if (schema.task != Task::classify) {
    if (schema.targets.empty()) schema.targets = {roles.label};
    set.dataset = from_source(with_targets(*records, pictures, log.get(), schema), log);
    return set;
  }

  // Only reading every record can tell the classes. It also finds any damage before training does.
  const std::vector<WantedLabel> wanted = wanted_labels(options, roles.label);
  std::vector spelled(wanted.size(), std::vector<std::string>(records->size()));
  const auto good = std::make_shared<Positions>(scan(*records, log.get(), [&](std::int64_t i) {
    const Record record(*records, i);
    for (std::size_t k = 0; k < wanted.size(); ++k) spelled[k][i] = record.label(wanted[k].source);
    return true;
  }));
  Arrays columns;
  for (std::size_t k = 0; k < wanted.size(); ++k) {
    Labels labels = number_labels(
        std::ssize(*good), [&](std::int64_t i) { return std::move(spelled[k][(*good)[i]]); },
        [&](std::int64_t i) { return records->describe((*good)[i]); }, wanted[k].classes);
    columns.set(wanted[k].feature, labels.numbers);
    set.labels.set(wanted[k].feature, std::move(labels.classes));
  }
  set.dataset = from_source(annotated(selected(pictures, good), std::move(columns)), log);
  set.label_name = roles.label;
  return set;
}

}  // namespace lockstep::data
