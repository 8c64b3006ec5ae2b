#include <fmt/core.h>

#include <chrono>

#include "output.hpp"
#include "recipe.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

namespace fs = std::filesystem;
using Clock = std::chrono::steady_clock;

void refuse_to_overwrite(const fs::path& run) {
  for (const char* file : {"config.json", "weights.safetensors", "history.csv"}) {
    if (std::error_code ignored; !fs::exists(run / file, ignored)) continue;
    throw Error(fmt::format("{} holds a run already.\n  Choose another --out, or pass --overwrite.",
                            run.string()));
  }
}

void announce(const Recipe& recipe, const data::ImageSet& images) {
  std::string options;
  for (const auto& [name, value] : recipe.describe())
    options += fmt::format(" --{} {}", name, value);
  note(fmt::format("Training on {} images of {} classes, with{}", images.dataset.examples(),
                   images.classes.size(), options));
}

/// The rows of history.csv, as epochs end.
class HistoryTable {
 public:
  void add(const FitProgress& progress) {
    if (rows_.empty()) {
      rows_.push_back(progress.scores.names());
      rows_[0].insert(rows_[0].begin(), "epoch");
      rows_[0].emplace_back("seconds");
    }
    std::vector<std::string>& row = rows_.emplace_back(1, std::to_string(progress.epoch + 1));
    for (const auto& [name, value] : progress.scores) row.push_back(fmt::format("{}", value));
    const Clock::time_point before = std::exchange(last_, Clock::now());
    row.push_back(fmt::format("{:.1f}", std::chrono::duration<double>(last_ - before).count()));
  }

  void write(const fs::path& file) const { write_csv(file, rows_); }

 private:
  std::vector<std::vector<std::string>> rows_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace

void run(const TrainCommand& command) {
  if (command.val_split && !command.val.empty())
    throw UsageError("give --val or --val-split, not both.");
  const fs::path out = command.out;
  const Scope scope = make_strategy(command.running).scope();
  const bool writes = scope.strategy().is_chief();
  if (writes && !command.overwrite) refuse_to_overwrite(out);

  const DataOptions& source = command.data;
  data::ImageOptions features = image_options(source);
  data::ImageSet train = data::images(source.path, features);
  if (train.classes.size() < 2) {
    throw Error(fmt::format(
        "every image in {} has the label \"{}\".\n  Training needs two classes or more.",
        source.path, train.classes[0]));
  }
  std::optional<data::Dataset> val;
  if (command.val_split) {
    const data::Split parts = data::split(train.dataset, *command.val_split, {.stratify = "label"});
    train.dataset = parts.train;
    val = parts.validation;
  } else if (!command.val.empty()) {
    features.classes = train.classes;
    val = data::images(command.val, features).dataset;
  }
  const Recipe recipe(command, train.dataset);
  FitOptions options;
  if (val) options.validation = val->map(image::decode("image", recipe.format));

  const Model model = build_classifier(*recipe.architecture, recipe.weights, recipe.format,
                                       std::ssize(train.classes), recipe.seed);
  model.set_classes(train.classes);
  model.metadata() = recipe.describe();
  for (const auto& [name, feature] : Named<std::string>{{"image", source.image},
                                                        {"label", source.label},
                                                        {"id", source.id},
                                                        {"raw-shape", source.raw_shape}}) {
    if (!feature.empty()) model.metadata().set(name, feature);
  }
  if (command.val_split) model.metadata().set("val-split", fmt::format("{}", *command.val_split));
  if (writes) prepare_folder(out);
  announce(recipe, train);

  const data::Dataset batches = recipe.training_batches(train.dataset);
  HistoryTable history;
  Scores last;
  options.callbacks = {{.after_epoch = [&](const FitProgress& progress) {
    history.add(progress);
    last = progress.scores;
  }}};
  // First with the backbone frozen, then without: each phase has an optimizer and a schedule.
  for (const int end : {recipe.freeze_epochs, recipe.epochs}) {
    if (end == options.initial_epoch) continue;
    const bool frozen = end == recipe.freeze_epochs;
    if (frozen) model.layer(backbone_name).set_trainable(false);
    if (recipe.freeze_epochs > 0) {
      note(
          fmt::format("Training {} up to epoch {}", frozen ? "the head alone" : "all layers", end));
    }
    compile_classifier(model,
                       recipe.make_optimizer((end - options.initial_epoch) * batches.batches()),
                       recipe.augmentation.mixer());
    options.epochs = end;
    model.fit(batches, options);
    options.initial_epoch = end;
    model.set_trainable(true);
  }

  model.save(out, {.overwrite = command.overwrite});
  if (writes) history.write(out / "history.csv");
  report_skipped(train.dataset);
  if (!command.val.empty()) report_skipped(*val);
  note(fmt::format("Saved the run in {}", out.string()));
  print_results(last, false);
}

}  // namespace lockstep::cli
