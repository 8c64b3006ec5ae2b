#include "recipes/training_data.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "data/sources/features.hpp"
#include "data/sources/image_finder.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/in_memory.hpp"
#include "recipes/class_names.hpp"
#include "recipes/options.hpp"
#include "recipes/origin.hpp"
#include "recipes/output.hpp"
#include "recipes/pseudo_labels.hpp"
#include "recipes/sources.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t most_unquestioned_classes = 20;

using data::Purpose;

/// Opens further data as the training data was.
using Opener = std::function<data::Dataset(const std::vector<data::Found>& parts, bool labelled)>;

std::vector<std::string> side_columns(const Options& options) {
  std::vector<std::string> names;
  if (options.group) names.push_back(*options.group);
  if (options.fold_column) names.push_back(*options.fold_column);
  return names;
}

TrainingData read_images(const std::string& path, Probed& found, const Options& options,
                         data::ImageOptions& features, Opener& open_more) {
  data::Schema& schema = found.schema;
  schema.beside = options.columns;
  data::ImageOptions with_sides = features;
  with_sides.keep = side_columns(options);
  const data::ImageSet set = found.images(with_sides);
  const Heads heads = schema.task == Task::classify ? set.labels : Heads{{"label", schema.units}};
  fix_classes(features, heads);
  open_more = [&found, features](const auto& parts, bool labelled) mutable {
    features.labelled = labelled;
    return data::open_images(parts, features, found.schema, found.remarks).dataset;
  };
  return {.path = path, .train = set.dataset, .heads = heads, .label_name = set.label_name};
}

TrainingData read_table(const std::string& path, Probed& found, const Options& options,
                        bool is_legacy, Opener& open_more) {
  const Task task = found.schema.task;
  const std::optional<Shape> shape =
      is_legacy || !found.is_table() ? std::nullopt : options.data.raw_shape;
  data::TableOptions wanted = table_options(without_targets(options.data, task));
  wanted.columns = options.columns;
  wanted.keep = side_columns(options);
  wanted.center = wanted.categories = !is_legacy;
  wanted.gaps = wanted.gaps && !is_legacy && !shape;
  const data::TableSet set = shape ? found.pixels(wanted, *shape) : found.table(wanted, is_legacy);
  if (const auto classes = std::ssize(set.classes);
      classes > most_unquestioned_classes && 2 * classes > set.dataset.examples()) {
    fail(ErrorKind::bad_data,
         "\"{}\" in {} has {} values in {} rows, so it is a quantity or an id, and not a class.",
         set.label_name, Subject(path), classes, set.dataset.examples(),
         Hint("Choose another column with {}. Regression takes {}.", OptionName("label", "NAME"),
              OptionName("task", "regress")));
  }
  wanted.center = wanted.categories = false;
  wanted.keep.clear();
  std::tie(wanted.columns, wanted.label, wanted.classes) =
      std::tie(set.columns, set.label_name, set.classes);
  open_more = [&found, wanted, shape](const std::vector<data::Found>& parts,
                                      bool labelled) mutable {
    if (!parts[0].sheet) {
      fail(ErrorKind::bad_data, "{} is not a table of numbers, as the training data is.",
           Subject(parts[0].path), Hint("Give a CSV file with the same columns."));
    }
    wanted.labelled = labelled;
    const data::TableSet more = data::open_table(parts, wanted, found.schema, found.remarks);
    return shape ? data::pixel_columns(more, *shape, parts[0].path) : more.dataset;
  };
  TrainingData all{.path = path,
                   .train = set.dataset,
                   .heads = {{"label", task == Task::classify ? set.classes : found.schema.units}},
                   .label_name = set.label_name};
  (shape ? all.pixels : all.columns) = set.columns;
  return all;
}

/// Takes the columns that splits go by out of the examples, since other data lacks them.
void set_sides_apart(TrainingData& all, const Options& options, data::Remarks& remarks) {
  const std::vector<std::string> names = side_columns(options);
  if (names.empty()) return;
  if (all.layout == data::Layout::image_files || all.layout == data::Layout::idx) {
    fail(ErrorKind::usage, "{} has no column \"{}\" to split by.", Subject(all.path), names[0],
         Hint("Give a file that lists the images with that column."));
  }
  if (options.group) all.sides.set("group", all.train.column(*options.group));
  if (options.fold_column) all.sides.set("fold", all.train.column(*options.fold_column));
  for (const auto& [name, column] : all.sides) {
    if (column.elements() == all.train.examples()) continue;
    fail(ErrorKind::bad_data, "not every example in {} has one value for its {}.",
         Subject(all.path), name, Hint("Mend them, or choose another feature."));
  }
  if (const Array* groups = all.sides.find("group");
      groups != nullptr && groups->dtype() == bytes) {
    if (const auto gaps = std::ranges::count_if(groups->values<std::string>(), data::is_gap);
        gaps > 0) {
      remarks.warn(
          "{} examples have a gap under \"{}\", and so are one group. If they are not, give each a "
          "value.",
          gaps, *options.group);
    }
  }
  data::Dataset::State state = state_of(all.train);
  state.open = [open = state.open, names](const Random& pass) {
    return data::without_features(open(pass), names);
  };
  all.train = data::from_state(std::move(state));
}

/// The option `images` is for DATA, and serves `val` only if that has no images by itself.
std::vector<data::Found> find_val(const std::string& path, data::ImageOptions features,
                                  data::Remarks& remarks) {
  const std::string images = std::exchange(features.images, {});
  std::vector<data::Found> parts = data::Probe({path}, Purpose::scoring, features, remarks).parts;
  if (const data::SheetFile& list = parts[0].sheet; list && !images.empty()) {
    const std::vector<data::ImageColumn> columns = data::image_columns(*list, features);
    if (columns.empty() || !columns[0].has_files) parts[0].images = images;
  }
  return parts;
}

bool are_files(const std::vector<data::Found>& parts) {
  return std::ranges::all_of(parts, [](const data::Found& part) {
    return part.layout == data::Layout::image_files || part.layout == data::Layout::image_list;
  });
}

void add_val(TrainingData& all, const std::vector<data::Found>& parts, const Opener& open,
             data::Remarks& remarks) {
  all.val = open(parts, true);
  all.has_own_val = true;
  all.inputs.add(parts, *all.val);
  remarks.note("Validating on {} {} from {}", all.val->examples(),
               all.is_table() ? "rows" : "images", parts[0].path);
  if (all.is_legacy) return;
  all.val_digest = fmt::format("{}, {}", all.identify(*all.val),
                               all.contents_digest(*all.val, are_files(parts)));
}

void read_as_origin_did(Options& options, Probed& found) {
  const Options then = Origin(*options.from).options();
  if (!options.size) options.size = then.size;
  if (found.is_table() && then.size && !options.data.raw_shape)
    options.data.raw_shape = then.data.raw_shape;
  if (!options.columns.empty() || then.columns.empty() || !found.has_columns()) return;
  options.columns = then.columns;
  found.remarks.note("Taking the columns that {} learnt from, and no others", *options.from);
}

/// Named columns are read whatever other role they have, which would give the answer away.
void require_plain_features(const TrainingData& all, const io::CsvFile& file,
                            const Options& options) {
  Items others = side_columns(options);
  if (all.schema.task == Task::classify) others.push_back(all.label_name);
  for (const Items& more : {all.schema.targets, options.data.label, options.data.ignore}) {
    others.insert(others.end(), more.begin(), more.end());
  }
  std::set<std::size_t> taken;
  for (const std::string& name : others) {
    if (file.has_column(name)) taken.insert(file.column(name));
  }
  for (const std::string& name : all.feature_columns()) {
    const std::size_t column = data::Feature::named(file, name).column;
    if (!taken.contains(column)) continue;
    fail(ErrorKind::usage,
         "\"{}\" is a label, a column to split by or one to ignore, and cannot be learnt from too.",
         file.columns()[column],
         options.from ? Hint("{} learnt from it: leave out {}.", *options.from, OptionName("from"))
                      : Hint("Take it out of {}.", OptionName("columns")));
  }
}

std::vector<int> grades_of(const Array& targets) {
  const auto [low, high] = std::ranges::minmax(targets.values());
  const auto is_whole = [](float value) {
    return value == std::round(value) && std::abs(value) < 1e6;
  };
  if (targets.shape()[1] > 1 || low == high || high - low > Scoring::most_grades ||
      !std::ranges::all_of(targets.values(), is_whole))
    return {};
  return {static_cast<int>(low), static_cast<int>(high)};
}

TrainingData read_all(const std::string& path, const Options& options, bool is_legacy,
                      Probed& found, data::ImageOptions& features) {
  if (!options.columns.empty() && !found.has_columns()) {
    fail(ErrorKind::usage, "{} is for a table of numbers, and {} is not one.",
         OptionName("columns"), Subject(path));
  }
  const Task task = task_in(options);
  found.schema = {.task = task, .targets = task == Task::classify ? Items() : options.data.label};
  const bool is_table = found.is_table() || (!options.columns.empty() && !wants_images(options));
  if (is_table && !found.is_table()) {
    found.remarks.note("Learning from the columns alone. For its images too, give {} or {}",
                       OptionName("image", "COLUMN"), OptionName("model"));
  }
  Opener open_val;
  TrainingData all = is_table ? read_table(path, found, options, is_legacy, open_val)
                              : read_images(path, found, options, features, open_val);
  all.schema = found.schema;
  if (!options.columns.empty() && !is_legacy)
    require_plain_features(all, *found.probe.parts[0].sheet, options);
  for (const auto& [head, classes] : all.heads) {
    if (classes.size() > 1 || task != Task::classify) continue;
    fail(ErrorKind::bad_data, "every {} in {} has the {} \"{}\".", all.is_table() ? "row" : "image",
         Subject(path), head, classes[0], Hint("Training needs two classes or more."));
  }
  all.layout = found.probe.layout();
  all.is_legacy = is_legacy;
  all.inputs = found.inputs;
  set_sides_apart(all, options, found.remarks);
  if (task == Task::regress) all.grades = grades_of(all.train.column("label"));
  if (options.class_names) {
    if (task == Task::regress || all.heads.size() > 1) {
      fail(ErrorKind::usage, "{} is for the classes or tags of one label.",
           OptionName("class_names"));
    }
    all.class_names = read_class_names(*options.class_names, all.heads.begin()->second);
    all.inputs.add(*options.class_names);
  }
  if (options.unlabelled) {
    data::ImageOptions unlabelled = features;
    unlabelled.images.clear();
    const auto parts =
        data::Probe({*options.unlabelled}, Purpose::everything, unlabelled, found.remarks).parts;
    const data::Dataset examples = open_val(parts, false);
    all.inputs.add(parts, examples);
    all.inputs.add(*options.pseudo_labels);
    add_pseudo_labelled(all, examples, is_table ? found.schema.numbers_its_rows : !parts[0].sheet,
                        options, found.remarks);
  }
  if (!is_legacy) all.digest = all.contents_digest(all.train, are_files(found.probe.parts));
  if (options.val) {
    add_val(all, find_val(*options.val, features, found.remarks), open_val, found.remarks);
  } else if (const auto& val = found.probe.validation;
             val && (options.val_split || has_folds(options))) {
    found.remarks.note("Leaving out {}", val->path);
  } else if (val) {
    try {
      add_val(all, {*val}, open_val, found.remarks);
    } catch (const Error& error) {
      // It was not asked for, and a download's may well have no labels.
      if (!data::is_bad_example(error) && error.kind() != ErrorKind::missing_feature) throw;
      found.remarks.warn("Not validating on {}: {}", val->path, error.problem());
    }
  }
  return all;
}

}  // namespace

bool wants_images(const Options& options) {
  return options.data.image || options.data.images || options.size || options.preset ||
         options.weights || options.model.value_or("mlp") != "mlp";
}

TrainingData TrainingData::read(const std::string& path, const Options& given, bool is_legacy) {
  Options options = given;
  data::ImageOptions features = image_options(options.data);
  Probed found(path, options.data, Purpose::training, features);
  if (task_in(options) != Task::classify)
    features = image_options(without_targets(options.data, task_in(options)));
  if (options.from) read_as_origin_did(options, found);
  try {
    TrainingData all = read_all(path, options, is_legacy, found, features);
    report(found.remarks, options.verbose);
    return all;
  } catch (const Error&) {
    // A guess may be what has led to it.
    report(found.remarks, options.verbose);
    throw;
  }
}

}  // namespace lockstep::recipes
