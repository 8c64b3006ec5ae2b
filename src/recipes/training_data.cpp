#include "recipes/training_data.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "data/sources/image_finder.hpp"
#include "data/sources/image_sets.hpp"
#include "io/digest.hpp"
#include "recipes/output.hpp"
#include "recipes/sources.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t most_unquestioned_classes = 20;

using data::Purpose;

/// Opens what was found for validation, as the training data was.
using ValOpener = std::function<data::Dataset(const std::vector<data::Found>& parts)>;

TrainingData read_images(const std::string& path, Probed& found, data::ImageOptions& features,
                         ValOpener& open_val) {
  const data::ImageSet set = found.images(features);
  fix_classes(features, set.labels);
  open_val = [&found, features](const auto& parts) {
    return data::open_images(parts, features, found.remarks).dataset;
  };
  return {.path = path, .train = set.dataset, .heads = set.labels, .label_name = set.label_name};
}

TrainingData read_table(const std::string& path, Probed& found, const Options& options,
                        bool is_legacy, ValOpener& open_val) {
  data::TableOptions wanted = table_options(options.data);
  wanted.columns = options.columns;
  wanted.center = !is_legacy;
  const data::TableSet set = found.table(wanted, is_legacy);
  if (const auto classes = std::ssize(set.classes);
      classes > most_unquestioned_classes && 2 * classes > set.dataset.examples()) {
    fail(ErrorKind::bad_data,
         "\"{}\" in {} has {} values in {} rows, so it is a quantity or an id, and not a class.",
         set.label_name, Subject(path), classes, set.dataset.examples(),
         Hint("Choose another column with {}. Regression takes {}.", OptionName("label", "NAME"),
              OptionName("task", "regress")));
  }
  wanted.center = false;
  std::tie(wanted.columns, wanted.label, wanted.classes) =
      std::tie(set.columns, set.label_name, set.classes);
  open_val = [&found, wanted](const std::vector<data::Found>& parts) {
    if (parts[0].sheet) return data::open_table(parts, wanted, found.remarks).dataset;
    fail(ErrorKind::bad_data, "{} is not a table of numbers, as the training data is.",
         Subject(parts[0].path), Hint("Give a CSV file with the same columns."));
  };
  return {.path = path,
          .train = set.dataset,
          .heads = {{"label", set.classes}},
          .columns = set.columns,
          .label_name = set.label_name};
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

std::string digest_of(const TrainingData& data, const data::Dataset& examples, bool has_files) {
  io::Digest digest(io::Digest::Kind::sha256);
  const auto add_text = [&](const std::string& text) {
    digest.add({text.c_str(), text.size() + 1});
  };
  const auto add_column = [&](const std::string& feature) {
    const Array column = examples.column(feature);
    digest.add({reinterpret_cast<const char*>(column.memory().data()), column.memory().size()});
  };
  for (const auto& [head, classes] : data.heads) {
    std::ranges::for_each(classes, add_text);
    add_column(head);
  }
  if (data.is_table()) add_column("features");
  // Files that have changed places between classes leave the list of labels as it was.
  const data::SharedExamples files = state_of(examples).open_pass(0);
  for (std::int64_t i = 0; has_files && i < files->size(); ++i) {
    const std::string file = files->describe(i);
    add_text(file.substr(file.rfind('/') + 1));
  }
  return digest.finish().substr(0, 16);
}

bool are_files(const std::vector<data::Found>& parts) {
  return std::ranges::all_of(parts, [](const data::Found& part) {
    return part.layout == data::Layout::image_files || part.layout == data::Layout::image_list;
  });
}

void add_val(TrainingData& all, const std::vector<data::Found>& parts, const ValOpener& open,
             data::Remarks& remarks) {
  all.val = open(parts);
  all.has_own_val = true;
  all.inputs.add(parts, *all.val);
  remarks.note("Validating on {} {} from {}", all.val->examples(),
               all.is_table() ? "rows" : "images", parts[0].path);
  if (all.is_legacy) return;
  all.val_digest =
      fmt::format("{}, {}", all.identify(*all.val), digest_of(all, *all.val, are_files(parts)));
}

TrainingData read_all(const std::string& path, const Options& options, bool is_legacy,
                      Probed& found, data::ImageOptions& features) {
  if (!options.columns.empty() && !found.has_columns()) {
    fail(ErrorKind::usage, "{} is for a table of numbers, and {} is not one.",
         OptionName("columns"), Subject(path));
  }
  ValOpener open_val;
  TrainingData all = found.is_table() || !options.columns.empty()
                         ? read_table(path, found, options, is_legacy, open_val)
                         : read_images(path, found, features, open_val);
  for (const auto& [head, classes] : all.heads) {
    if (classes.size() > 1) continue;
    fail(ErrorKind::bad_data, "every {} in {} has the {} \"{}\".", all.is_table() ? "row" : "image",
         Subject(path), head, classes[0], Hint("Training needs two classes or more."));
  }
  all.layout = found.probe.layout();
  all.is_legacy = is_legacy;
  all.inputs = found.inputs;
  if (!is_legacy) all.digest = digest_of(all, all.train, are_files(found.probe.parts));
  if (options.val) {
    add_val(all, find_val(*options.val, features, found.remarks), open_val, found.remarks);
  } else if (const auto& val = found.probe.validation;
             val && (options.val_split || options.folds)) {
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

std::string with_counts(const std::vector<std::string>& classes, const Array& labels) {
  constexpr std::size_t most_listed = 12;
  std::vector<std::int64_t> counts(classes.size());
  for (const std::int32_t label : labels.values<std::int32_t>()) ++counts[label];
  std::vector<std::string> listed;
  for (std::size_t i = 0; i < std::min(classes.size(), most_listed); ++i) {
    listed.push_back(fmt::format("\"{}\" {}", classes[i], counts[i]));
  }
  std::string text = fmt::format("{}", fmt::join(listed, ", "));
  if (classes.size() <= most_listed) return text;
  const auto [least, most] = std::ranges::minmax(std::span(counts).subspan(most_listed));
  return fmt::format("{}, and {} more with {} to {} each", text, classes.size() - most_listed,
                     least, most);
}

}  // namespace

TrainingData TrainingData::read(const std::string& path, const Options& options, bool is_legacy) {
  data::ImageOptions features = image_options(options.data);
  Probed found(path, options.data, Purpose::training, features);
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

TrainingData TrainingData::split(const Options& options) const {
  TrainingData all = *this;
  const data::SplitOptions by_class{.stratify = heads.names()[0]};
  if (options.val_split) {
    const data::Split parts = data::split(train, *options.val_split, by_class);
    all.train = parts.train;
    all.val = parts.validation;
  }
  // Too many folds are an error now, before anything is made or removed.
  if (options.folds) (void)data::folds(train, *options.folds, by_class);
  return all;
}

void TrainingData::describe() const {
  constexpr std::size_t most_listed = 30;
  for (const auto& [head, classes] : heads) {
    note(fmt::format("Classes by {}: {}",
                     layout == data::Layout::image_files
                         ? "folder"
                         : "\"" + (heads.size() == 1 ? label_name : head) + "\"",
                     with_counts(classes, train.column(head))));
  }
  if (!is_table()) return;
  const std::span listed(columns.data(), std::min(columns.size(), most_listed));
  note(fmt::format("Learning \"{}\" from \"{}\"{}", label_name, fmt::join(listed, "\", \""),
                   columns.size() > most_listed ? " and more" : ""));
}

std::string TrainingData::identify(const data::Dataset& examples) const {
  // An image has to be read, but a table is in memory, and one of its cells is soon changed.
  const std::int64_t samples = is_table() ? std::min<std::int64_t>(examples.examples(), 10000) : 16;
  Random hash(0);
  for (std::int64_t i = 0; i < samples; ++i) {
    for (const auto& [name, value] : examples.example(i * examples.examples() / samples)) {
      if (name == "id") continue;
      if (value.dtype() == bytes) {
        for (const std::string& text : value.values<std::string>()) hash = hash.fork(text);
      } else {
        hash = hash.fork(
            {reinterpret_cast<const char*>(value.memory().data()), value.memory().size()});
      }
    }
  }
  return fmt::format("{} {} (sample {:08x})", examples.examples(), is_table() ? "rows" : "images",
                     hash.bits() >> 32);
}

}  // namespace lockstep::recipes
