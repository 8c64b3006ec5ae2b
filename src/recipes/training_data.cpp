#include "recipes/training_data.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "recipes/output.hpp"
#include "recipes/sources.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::int64_t most_unquestioned_classes = 20;

TrainingData open_images(const std::string& path, const Options& options) {
  if (!options.columns.empty()) {
    fail(ErrorKind::usage, "{} is for a table of numbers, and {} is not one.",
         OptionName("columns"), Subject(path));
  }
  data::ImageOptions features = image_options(options.data);
  const data::ImageSet set = data::images(path, features);
  TrainingData all{.path = path, .train = set.dataset, .heads = set.labels};
  fix_classes(features, set.labels);
  if (options.val) all.val = data::images(*options.val, features).dataset;
  return all;
}

TrainingData open_table(const std::string& path, const Options& options) {
  data::TableOptions wanted = table_options(options.data);
  wanted.columns = options.columns;
  const data::TableSet set = data::table(path, wanted);
  if (const auto classes = std::ssize(set.classes);
      classes > most_unquestioned_classes && 2 * classes > set.dataset.examples()) {
    fail(ErrorKind::bad_data,
         "\"{}\" in {} has {} values in {} rows, so it is a quantity or an id, and not a class.",
         set.label_name, Subject(path), classes, set.dataset.examples(),
         Hint("Choose another column with {}. Regression goes through the library's Model.",
              OptionName("label", "NAME")));
  }
  TrainingData all{.path = path,
                   .train = set.dataset,
                   .heads = {{"label", set.classes}},
                   .columns = set.columns,
                   .label_name = set.label_name};
  std::tie(wanted.columns, wanted.label, wanted.classes) =
      std::tie(set.columns, set.label_name, set.classes);
  if (options.val) all.val = data::table(*options.val, wanted).dataset;
  return all;
}

}  // namespace

TrainingData TrainingData::open(const std::string& path, const Options& options) {
  TrainingData all = recipes::is_table(path, options.data) ? open_table(path, options)
                                                           : open_images(path, options);
  for (const auto& [head, classes] : all.heads) {
    if (classes.size() > 1) continue;
    fail(ErrorKind::bad_data, "every {} in {} has the {} \"{}\".", all.is_table() ? "row" : "image",
         Subject(path), head, classes[0], Hint("Training needs two classes or more."));
  }
  all.has_own_val = options.val.has_value();
  if (options.val_split) {
    const data::Split parts =
        data::split(all.train, *options.val_split, {.stratify = all.heads.names()[0]});
    all.train = parts.train;
    all.val = parts.validation;
  }
  return all;
}

void TrainingData::report_columns() const {
  constexpr std::size_t most_listed = 30;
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
