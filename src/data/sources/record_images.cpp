#include "core/fail.hpp"
#include "core/types.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/records.hpp"
#include "data/sources/roles.hpp"

namespace lockstep::data {
namespace {

/// One record, whose errors say which it is.
class Record {
 public:
  Record(const Examples& records, std::int64_t position)
      : records_(records), position_(position), features_(records.get(position)) {}

  [[nodiscard]] const Array& image(const std::string& name) const {
    const Array& value = feature(name, "image");
    if (value.dtype() != bytes || !is_single_value(value))
      fail_type(name, "image", "one encoded file");
    return value;
  }

  [[nodiscard]] std::string text(const std::string& name, std::string_view role) const {
    const Array& value = feature(name, role);
    if (!is_single_value(value)) fail_type(name, role, "one integer or one string");
    return value.dtype() == bytes ? value.values<std::string>()[0]
                                  : std::to_string(value.values<std::int64_t>()[0]);
  }

  [[nodiscard]] std::string label(const std::string& name) const {
    std::string spelled = text(name, "label");
    if (features_[name].dtype() == i64 && spelled.starts_with('-')) {
      fail(
          "{} has the label {} in \"{}\", which is out of range.\n"
          "  Number the classes from 0, and leave out examples that have no label.",
          records_.describe(position_), spelled, name);
    }
    return spelled;
  }

 private:
  [[nodiscard]] const Array& feature(const std::string& name, std::string_view role) const {
    if (const Array* value = features_.find(name)) return *value;
    fail(
        "{0} has no {1} \"{2}\". Its features are {3}.\n"
        "  Use data that has it, or choose another with --{1} NAME, or ImageOptions::{1}.",
        records_.describe(position_), role, name, quoted_list(features_.names()));
  }

  [[noreturn]] void fail_type(const std::string& name, std::string_view role,
                              std::string_view wanted) const {
    fail(
        "{0}: the {1} must be {2}, but \"{3}\" is {4}.\n"
        "  Choose another feature with --{1} NAME, or ImageOptions::{1}.",
        records_.describe(position_), role, wanted, name, to_string(type_of(features_[name])));
  }

  const Examples& records_;
  std::int64_t position_;
  Arrays features_;
};

class RecordImages final : public Examples {
 public:
  RecordImages(SharedExamples records, Roles roles, std::vector<std::int32_t> labels)
      : records_(std::move(records)), roles_(std::move(roles)), labels_(std::move(labels)) {}

  std::int64_t size() const override { return records_->size(); }
  std::string describe(std::int64_t position) const override {
    return records_->describe(position);
  }

  Arrays get(std::int64_t position) const override {
    const Record record(*records_, position);
    Arrays example;
    example.set("image", record.image(roles_.image));
    example.set("id", Array::scalar(roles_.id.empty() ? std::to_string(position)
                                                      : record.text(roles_.id, "id")));
    if (!labels_.empty()) example.set("label", Array::scalar(labels_[position]));
    return example;
  }

 private:
  SharedExamples records_;
  Roles roles_;
  std::vector<std::int32_t> labels_;
};

}  // namespace

ImageSet record_images(const Paths& files, const ImageOptions& options) {
  const SharedExamples records = open_records(files);
  const Roles roles = find_roles(records->get(0), records->describe(0), options);
  // Only reading every record can tell the classes. It also finds any damage before training does.
  Labels labels;
  if (options.labelled) {
    labels = number_labels(
        records->size(), [&](std::int64_t i) { return Record(*records, i).label(roles.label); },
        [&](std::int64_t i) { return records->describe(i); }, options.classes);
  }
  const auto source = std::make_shared<RecordImages>(records, roles, std::move(labels.numbers));
  (void)source->get(0);  // a feature that the options misname is reported now
  return {from_source(source), std::move(labels.classes), options.labelled ? roles.label : "label"};
}

}  // namespace lockstep::data
