// The commands that apply a finished run to data: evaluate and predict.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "classifier.hpp"
#include "output.hpp"
#include "sources.hpp"

namespace lockstep::cli {
namespace {

/// The data, decoded as the model wants it. Features that `train` was told about stay chosen.
data::Dataset open_for(const Model& model, const InferenceOptions& options, bool labelled) {
  const auto feature = [&](const std::string& given, const char* option) {
    const std::string* stored = model.metadata().find(option);
    return given.empty() && stored != nullptr ? *stored : given;
  };
  DataOptions source = options.data;
  source.image = feature(source.image, "image");
  const Heads heads = heads_of(model);
  // Several heads are named after their labels, and an only head's is in the metadata.
  const auto is_head = [&](const std::string& name) { return heads.contains(name); };
  if (heads.size() > 1 ? !std::ranges::all_of(source.labels, is_head) : source.labels.size() > 1) {
    throw UsageError(fmt::format("--label does not fit the run's heads: {}.\n  Leave it out.",
                                 fmt::join(heads.names(), ", ")));
  }
  source.labels = {labelled && heads.size() == 1
                       ? feature(source.labels.empty() ? "" : source.labels[0], "label")
                       : ""};
  source.id = feature(source.id, "id");
  source.raw_shape = feature(source.raw_shape, "raw-shape");
  data::ImageOptions features = image_options(source);
  features.labelled = labelled;
  fix_classes(features, heads);
  data::Dataset images = data::images(options.data.path, features)
                             .dataset.map(image::decode("image", model.image_format()));
  // A model that a program saved may have its own name for its input.
  if (const std::string input = model.input_names()[0]; input != "image") {
    images = images.map([input](Arrays example) {
      example.set(input, example["image"]);
      example.erase("image");
      return example;
    });
  }
  if (source.skip_bad_records) {
    images = checked(images, false);
    report_skipped(images);
  }
  return images.batch(options.batch);
}

/// A run's probabilities. Each run prepares the images in its own way.
Arrays predict_with(const Model& model, const PredictCommand& command) {
  const Named<Flips> flips = {
      {"none", Flips::none}, {"left-right", Flips::left_right}, {"all", Flips::all}};
  return model.predict(open_for(model, command, false),
                       {.keep = {"id"}, .probabilities = true, .flips = flips[command.flips]});
}

std::vector<std::vector<std::string>> tabulate(const Arrays& results, const Heads& heads,
                                               bool with_probabilities) {
  const std::span<const std::string> ids = results["id"].values<std::string>();
  std::vector<std::vector<std::string>> rows = {{"id"}};
  for (const std::string& id : ids) rows.push_back({id});
  for (const auto& [head, classes] : heads) {
    rows[0].push_back(heads.size() == 1 ? "label" : head);
    for (std::size_t i = 0; i < ids.size(); ++i) {
      const auto chances = results[head].values().subspan(i * classes.size(), classes.size());
      if (std::isnan(chances[0])) {
        throw Error(fmt::format(
            "the model gives NaN for \"{}\".\n  Its weights are damaged: train again.", ids[i]));
      }
      rows[i + 1].push_back(classes[std::ranges::max_element(chances) - chances.begin()]);
    }
  }
  if (!with_probabilities) return rows;
  for (const auto& [head, classes] : heads) {
    for (const std::string& name : classes) {
      rows[0].push_back(heads.size() == 1 ? name : fmt::format("{}_{}", head, name));
    }
    std::size_t position = 0;
    for (const float chance : results[head].values()) {
      rows[1 + position++ / classes.size()].push_back(fmt::format("{}", chance));
    }
  }
  return rows;
}

}  // namespace

void run(const EvaluateCommand& command) {
  const Scope scope = make_strategy(command.running).scope();
  const Model model = load(command.run);
  const data::Dataset batches = open_for(model, command, true);
  compile_classifier(model);
  Scores results = {{"examples", static_cast<double>(batches.examples())}};
  for (const auto& [name, value] : model.evaluate(batches)) results.set(name, value);
  print_results(results, command.json);
}

void run(const PredictCommand& command) {
  const Scope scope = make_strategy(command.running).scope();
  std::vector<Model> runs = {load(command.run)};
  const Heads heads = heads_of(runs[0]);
  for (const std::string& other : command.with) {
    const Heads theirs = heads_of(runs.emplace_back(load(other)));
    if (std::ranges::is_permutation(theirs, heads)) continue;
    throw Error(
        fmt::format("{} has other heads or classes than {}.\n  Average runs that were trained on "
                    "the same labels.",
                    other, command.run));
  }
  if (std::error_code ignored;
      command.out.ends_with('/') || std::filesystem::is_directory(command.out, ignored)) {
    throw UsageError(fmt::format(
        "--out takes the name of a file, such as predictions.csv, but got \"{}\".", command.out));
  }
  const bool writes = scope.strategy().is_chief();
  if (writes) prepare_folder(std::filesystem::absolute(command.out).parent_path());
  std::vector<Arrays> predictions;
  predictions.reserve(runs.size());
  for (const Model& model : runs) predictions.push_back(predict_with(model, command));
  if (!writes) return;

  const auto rows = tabulate(average_predictions(predictions), heads, command.probabilities);
  write_csv(command.out, rows);
  note(fmt::format("Wrote {} predictions to {}", rows.size() - 1, command.out));
}

}  // namespace lockstep::cli
