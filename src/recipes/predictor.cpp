#include "recipes/predictor.hpp"

#include "lockstep/layers.hpp"
#include "nn/targets.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/options.hpp"
#include "recipes/run.hpp"
#include "recipes/run_folder.hpp"
#include "recipes/saved_task.hpp"
#include "train/model_state.hpp"
#include "train/scoreboard.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

/// The run or its folds, and the same of those that it is to be averaged with.
std::vector<Run> ensemble_of(const Run& first, const PredictOptions& options) {
  std::vector<Run> given = {first};
  for (const std::filesystem::path& other : options.with) given.emplace_back(other);
  if (!options.average_folds) return given;
  std::vector<Run> runs;
  for (const Run& run : given) {
    const Record& record = state_of(run).record;
    if (!cross_validates(record.options) || record.fold > 0) {
      fail(ErrorKind::usage, "{} has no folds to average.", Subject(run.folder()),
           OptionName("average_folds"), Hint("Train it with {}.", OptionName("folds")));
    }
    for (int fold = 1; fold <= record.options.folds; ++fold)
      runs.emplace_back(RunFolder(run.folder()).fold(fold).path());
  }
  return runs;
}

/// An only head may have any name, and so may an only target.
bool are_alike(const Outputs& a, const Outputs& b) {
  if (a.task != b.task || a.heads.size() != b.heads.size()) return false;
  if (a.heads.size() > 1) return std::ranges::is_permutation(a.heads, b.heads);
  const auto units = [](const Heads& heads) { return heads.begin()->second; };
  return units(a.heads) == units(b.heads) || units(a.labels()) == units(b.labels()) ||
         (a.task == Task::regress && units(a.heads).size() == 1 && units(b.heads).size() == 1);
}

std::string predicted_feature(const std::string& head) { return "predicted/" + head; }

/// A model that takes another's predictions, and is scored as that one is.
Model scorer_for(const Model& model) {
  const Task task = task_of(model);
  Named<Symbol> inputs;
  Named<Symbol> outputs;
  for (const auto& [head, units] : heads_of(model)) {
    inputs.set(head, input(predicted_feature(head), {std::ssize(units)}));
    outputs.set(head,
                Lambda([task](const Tensor& x) { return output_for(task, x); })(inputs[head]));
  }
  Model scorer(as_list(inputs), outputs);
  scorer.metadata() = model.metadata();
  // ArcFace needs one head's cosines.
  const std::string* loss = model.metadata().find(loss_key);
  scorer.compile(
      {.loss = loss != nullptr && *loss == "arcface" ? CrossEntropy() : loss_of(model, task),
       .metrics = metrics_of(model, task)});
  add_means_over_heads(scorer);
  return scorer;
}

}  // namespace

data::Dataset with_actual_features(const data::Dataset& examples,
                                   const std::vector<std::string>& heads) {
  return examples.map([heads](Arrays example) {
    for (const std::string& head : heads)
      example.set(actual_feature(head), example[heads.size() > 1 ? head : "label"]);
    return example;
  });
}

Predictor::Predictor(const Run& first, const std::string& path, const PredictOptions& options,
                     const Wanted& wanted)
    : first_(model_with_task(first, options.task)),
      outputs_(Outputs::of(first_)),
      batch_(options.batch),
      flips_(options.flips),
      labelled_(wanted.labelled) {
  require_count("batch", options.batch);
  inputs_.add(files_of(first));
  for (const Run& run : ensemble_of(first, options)) {
    const Model model =
        &state_of(run) == &state_of(first) ? first_ : model_with_task(run, options.task);
    const Outputs own = Outputs::of(model);
    if (!are_alike(own, outputs_)) {
      fail("{} has other heads or classes than {}.", Subject(run.folder()), first.folder().string(),
           OptionName("with"), Hint("Average runs that were trained on the same labels."));
    }
    members_.push_back({model, open_for(run, own, path, options.data, wanted, inputs_)});
    inputs_.add(files_of(run));
    if (members_.back().data.examples.examples() == data().examples.examples()) continue;
    fail("the runs find different examples in {}.", Subject(path),
         Hint("Leave out {}.", OptionName("skip_bad_records")));
  }
}

void Predictor::for_each_batch(const std::function<void(const Arrays& results)>& take) const {
  const std::vector<std::string> heads = outputs_.heads.names();
  std::vector<std::string> keep = {"id"};
  if (labelled_) std::ranges::transform(heads, std::back_inserter(keep), actual_feature);
  std::vector<PaddedPass> passes;
  for (const auto& [model, data] : members_) {
    const data::Dataset examples =
        labelled_ ? with_actual_features(data.examples, heads) : data.examples;
    passes.emplace_back(predict_step(model, outputs_.step(flips_)),
                        as_batches(model, examples, batch_, Mode::inference), keep);
  }
  for (std::int64_t batch = 0; batch < passes[0].size(); ++batch) {
    std::vector<Arrays> results;
    results.reserve(passes.size());
    for (const PaddedPass& pass : passes) {
      Arrays& own = results.emplace_back(pass.run(batch));
      if (heads.size() > 1 || own.contains(heads[0])) continue;
      const auto [name, predicted] = *own.begin();
      own.erase(name);
      own.set(heads[0], predicted);
    }
    take(results.size() == 1 ? results[0] : average_predictions(results));
  }
}

Scores Predictor::evaluate() const {
  Scores scores;
  if (members_.size() == 1 && flips_ == Flips::none) {
    compile_classifier(first_);
    scores = first_.evaluate(data().examples.batch(batch_));
  } else {
    // Every rank has all rows, so each scores them by itself.
    const Scope on_the_host = Strategy().scope();
    const Model scorer = scorer_for(first_);
    const Compiled& compiled = compiled_state(scorer, "evaluate");
    const Function step = scorer.strategy().function(compiled.test_body);
    for_each_batch([&](const Arrays& results) {
      const std::int64_t rows = results["id"].elements();
      Arrays batch = {{row_weights, Array({rows}, std::vector<float>(rows, 1))}};
      for (const std::string& head : outputs_.heads.names()) {
        batch.set(predicted_feature(head), results[head]);
        batch.set(head, results[actual_feature(head)]);
      }
      step(batch);
    });
    scores = compiled.test_scores->results();
  }
  Scores results = {{"examples", static_cast<double>(data().examples.examples())}};
  for (const auto& [name, value] : scores) results.set(name, value);
  return results;
}

}  // namespace lockstep::recipes
