#include "training_data.hpp"

#include <fmt/format.h>

#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

constexpr std::int64_t most_unquestioned_classes = 20;

TrainingData open_images(const TrainCommand& command) {
  if (!command.columns.empty()) {
    throw UsageError(
        fmt::format("--columns is for a table of numbers, and {} is not one.", command.data.path));
  }
  data::ImageOptions features = image_options(command.data);
  const data::ImageSet set = data::images(command.data.path, features);
  TrainingData all{.train = set.dataset, .heads = set.labels};
  fix_classes(features, set.labels);
  if (!command.val.empty()) all.val = data::images(command.val, features).dataset;
  return all;
}

TrainingData open_table(const TrainCommand& command) {
  data::TableOptions options = table_options(command.data);
  options.columns = command.columns;
  const data::TableSet set = data::table(command.data.path, options);
  if (const auto classes = std::ssize(set.classes);
      classes > most_unquestioned_classes && 2 * classes > set.dataset.examples()) {
    throw Error(fmt::format(
        "\"{}\" in {} has {} values in {} rows, so it is a quantity or an id, and not a class.\n"
        "  Choose another column with --label NAME. Regression goes through the library.",
        set.label_name, command.data.path, classes, set.dataset.examples()));
  }
  TrainingData all{.train = set.dataset,
                   .heads = {{"label", set.classes}},
                   .columns = set.columns,
                   .label_name = set.label_name};
  std::tie(options.columns, options.label, options.classes) =
      std::tie(set.columns, set.label_name, set.classes);
  if (!command.val.empty()) all.val = data::table(command.val, options).dataset;
  return all;
}

}  // namespace

TrainingData TrainingData::open(const TrainCommand& command) {
  TrainingData all = cli::is_table(command.data) ? open_table(command) : open_images(command);
  for (const auto& [head, classes] : all.heads) {
    if (classes.size() > 1) continue;
    throw Error(
        fmt::format("every {} in {} has the {} \"{}\".\n  Training needs two classes or more.",
                    all.is_table() ? "row" : "image", command.data.path, head, classes[0]));
  }
  if (command.val_split) {
    const data::Split parts =
        data::split(all.train, *command.val_split, {.stratify = all.heads.names()[0]});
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

}  // namespace lockstep::cli
