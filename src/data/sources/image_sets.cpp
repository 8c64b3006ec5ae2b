#include "data/sources/image_sets.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/orders.hpp"
#include "data/sources/labels.hpp"
#include "data/sources/names.hpp"

namespace lockstep::data {
namespace {

void validate_labels(const ImageOptions& options) {
  if (options.labels.empty()) return;
  if (!options.label.empty() || !options.classes.empty()) {
    fail("{} takes the place of {} and {}.", OptionName("labels"), OptionName("label"),
         OptionName("classes"), Hint("Leave those out."));
  }
  for (const std::string& name : options.labels.names()) {
    if (is_one_of(name, {"image", "id"}) || std::ranges::count(options.keep, name) > 0) {
      fail("\"{}\" cannot be a label: the set has another feature of that name.", name);
    }
  }
}

ImageSet open_part(const Found& part, ImageOptions options, Schema& schema, Remarks& remarks) {
  const Paths& files = part.listing.files;
  if (part.sheet) {
    options.images = part.images;
    return listed_images(part.sheet, options, schema, remarks);
  }
  if (!schema.beside.empty()) {
    fail(ErrorKind::missing_feature, "{} has no columns to go beside its images, such as \"{}\".",
         Subject(part.path), schema.beside[0],
         Hint("Give a file that lists the images with those columns."));
  }
  if (part.layout == Layout::tfrecords) return record_images(part, options, schema, remarks);
  if (options.labelled && schema.task != Task::classify) {
    fail(ErrorKind::missing_feature, "{} has one class to an image, which does not suit {}.",
         Subject(part.path), OptionName("task", name_of(schema.task)),
         Hint("Give TFRecords, or a file that lists the images."));
  }
  if (options.labelled && !options.labels.empty()) {
    fail("{} has one label to an image, and not {}.", part.path,
         quoted_list(options.labels.names()), Hint("Several need TFRecords or a CSV file."));
  }
  ImageSet set = part.layout == Layout::idx
                     ? idx_images(files.front(), options)
                     : file_images(part.path, part.listing, options, remarks);
  if (options.labelled) set.labels = {{"label", set.classes}};
  return set;
}

/// Numbers the labels of several sets anew, by the classes of all. A set's `feature` is a position
/// in its entry of `classes`.
Labels joined_labels(const std::vector<Dataset>& sets, const std::string& feature,
                     const std::vector<std::vector<std::string>>& classes,
                     const std::vector<std::string>& given) {
  std::vector<const std::string*> names;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    const Array labels = sets[i].column(feature);
    for (const std::int32_t label : labels.values<std::int32_t>())
      names.push_back(&classes[i][label]);
  }
  const auto name_of = [&](std::int64_t position) { return *names[position]; };
  return number_labels(std::ssize(names), name_of, name_of, given);
}

/// By halves, so that an example is never far down.
SharedExamples end_to_end(std::span<const Dataset> sets) {
  if (sets.size() == 1) return state_of(sets[0]).open_pass(0);
  return concatenated(end_to_end(sets.first(sets.size() / 2)),
                      end_to_end(sets.subspan(sets.size() / 2)));
}

Dataset with_skip_logs(const SharedExamples& examples, const std::vector<Dataset>& sets) {
  Dataset::State state = state_of(from_source(examples));
  for (const Dataset& set : sets) {
    std::ranges::copy(state_of(set).skip_logs, std::back_inserter(state.skip_logs));
  }
  return from_state(std::move(state));
}

/// Finds the tags of all parts, so that one which only a later part has is no error.
void gather_tags(const std::vector<Found>& parts, Schema& schema,
                 const std::function<void(const Found&, Schema&, Remarks&)>& open) {
  if (schema.task != Task::multi_label || !schema.units.empty() || parts.size() == 1) return;
  std::vector<std::string> tags;
  for (const Found& part : parts) {
    Schema own = schema;
    Remarks unheard;
    open(part, own, unheard);
    // They have a column each.
    if (own.units == own.targets) return;
    std::tie(schema.targets, schema.tag_separator) = std::tie(own.targets, own.tag_separator);
    tags.insert(tags.end(), own.units.begin(), own.units.end());
  }
  const auto tag_at = [&](std::int64_t i) { return tags[i]; };
  schema.units = number_labels(std::ssize(tags), tag_at, tag_at, {}).classes;
}

}  // namespace

Dataset joined(const std::vector<Dataset>& sets) { return with_skip_logs(end_to_end(sets), sets); }

Dataset pixel_columns(const TableSet& table, const Shape& shape, const std::string& path) {
  if (table.dataset.example(0)["features"].elements() != shape.elements()) {
    fail(ErrorKind::usage, "{} has {} columns besides its label and id, but {} is of {} pixels.",
         Subject(path), table.columns.size(), OptionName("raw_shape"), shape.elements(),
         Hint("Give the images' shape, and leave out other columns with {}.",
              OptionName("ignore", "A,B")));
  }
  Arrays features;
  for (const std::string& name : table.dataset.example(0).names()) {
    const Array column = table.dataset.column(name);
    const bool is_image = name == "features";
    features.set(is_image ? "image" : name,
                 is_image ? column.reshape(shape.batched(column.shape()[0])) : column);
  }
  const auto describe = [rows = state_of(table.dataset).open_pass(0)](std::int64_t i) {
    return rows->describe(i);
  };
  return with_skip_logs(in_memory(std::move(features), describe), {table.dataset});
}

ImageSet open_images(const std::vector<Found>& parts, const ImageOptions& options, Schema& schema,
                     Remarks& remarks) {
  for (const std::string& name : options.keep) {
    if (is_one_of(name, {"image", "id", "label"})) {
      fail("cannot keep the feature \"{}\": the set has one of that name itself.", name);
    }
  }
  validate_labels(options);
  const bool has_classes = options.labelled && schema.task == Task::classify;
  if (options.labelled) {
    gather_tags(parts, schema, [&](const Found& part, Schema& own, Remarks& unheard) {
      open_part(part, options, own, unheard);
    });
  }
  std::vector<ImageSet> sets;
  std::vector<Dataset> datasets;
  for (const Found& part : parts) {
    datasets.push_back(sets.emplace_back(open_part(part, options, schema, remarks)).dataset);
    schema.is_settled = true;
  }
  ImageSet all = sets.front();
  if (sets.size() > 1) {
    Arrays columns;
    for (const WantedLabel& each :
         has_classes ? wanted_labels(options, {}) : std::vector<WantedLabel>()) {
      std::vector<std::vector<std::string>> classes;
      classes.reserve(sets.size());
      for (const ImageSet& set : sets) classes.push_back(set.labels[each.feature]);
      Labels labels = joined_labels(datasets, each.feature, classes, each.classes);
      columns.set(each.feature, labels.numbers);
      all.labels.set(each.feature, std::move(labels.classes));
    }
    all.dataset = with_skip_logs(annotated(end_to_end(datasets), std::move(columns)), datasets);
  }
  if (has_classes && options.labels.empty()) all.classes = all.labels["label"];
  return all;
}

TableSet open_table(const std::vector<Found>& parts, TableOptions options, Schema& schema,
                    Remarks& remarks, bool keeps_row_numbers) {
  if (options.labelled) {
    gather_tags(parts, schema, [&](const Found& part, Schema& own, Remarks& unheard) {
      read_table(part.sheet, options, own, unheard);
    });
  }
  TableSet all = read_table(parts.front().sheet, options, schema, remarks, keeps_row_numbers);
  if (parts.size() == 1) return all;
  options.columns = all.columns;
  options.center = options.categories = false;
  if (options.labelled) options.label = all.label_name;
  std::vector<Dataset> datasets = {all.dataset};
  std::vector<std::vector<std::string>> classes = {all.classes};
  for (const Found& part : std::span(parts).subspan(1)) {
    const TableSet set = read_table(part.sheet, options, schema, remarks);
    datasets.push_back(set.dataset);
    classes.push_back(set.classes);
  }
  Arrays features;
  for (const std::string& name : all.dataset.example(0).names()) {
    std::vector<Array> pieces;
    pieces.reserve(datasets.size());
    for (const Dataset& dataset : datasets) pieces.push_back(dataset.column(name));
    features.set(name, concatenate(pieces));
  }
  if (!all.classes.empty()) {
    Labels labels = joined_labels(datasets, "label", classes, options.classes);
    features.set("label", labels.numbers);
    all.classes = std::move(labels.classes);
  }
  const auto describe = [rows = end_to_end(datasets)](std::int64_t i) { return rows->describe(i); };
  all.dataset = with_skip_logs(in_memory(std::move(features), describe), datasets);
  return all;
}

bool is_training_set(const ImageOptions& options) {
  return options.labelled && options.classes.empty() &&
         (options.labels.empty() || options.labels.begin()->second.empty());
}

std::vector<WantedLabel> wanted_labels(const ImageOptions& options, const std::string& source) {
  if (!options.labelled) return {};
  if (options.labels.empty()) return {{"label", source, options.classes}};
  std::vector<WantedLabel> all;
  for (const auto& [name, classes] : options.labels) all.push_back({name, name, classes});
  return all;
}

Layout layout_of(const std::string& path, Location where) {
  const CallSite site(where);
  return Found::at(path, {}).layout;
}

ImageSet images(const std::string& path, const ImageOptions& options, Location where) {
  const CallSite site(where);
  const Purpose purpose = !options.labelled          ? Purpose::everything
                          : is_training_set(options) ? Purpose::training
                                                     : Purpose::scoring;
  Remarks choices;
  const Probe probe({path}, purpose, options, choices);
  choices.log();
  Remarks remarks;
  Schema schema;
  ImageSet set = open_images(probe.parts, options, schema, remarks);
  remarks.log(LogLevel::warning);
  return set;
}

}  // namespace lockstep::data
