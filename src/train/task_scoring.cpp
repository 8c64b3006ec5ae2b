#include "train/task_scoring.hpp"

#include <numeric>

#include "lockstep/activations.hpp"
#include "lockstep/ops.hpp"
#include "nn/metric_state.hpp"
#include "nn/targets.hpp"
#include "train/model_state.hpp"
#include "train/saved_facts.hpp"
#include "train/scoreboard.hpp"

namespace lockstep {
namespace {

/// scikit-learn takes no probability for less than a double's epsilon.
constexpr double most_log_loss = 36.04365338911715;

Tensor class_log_loss(const Tensor& output, const Tensor& labels) {
  return minimum(cross_entropy(output, labels), most_log_loss);
}

Tensor tag_log_loss(const Tensor& output, const Tensor& target) {
  const Tensor logits = binary_logits_of(output);
  return minimum(softplus(select(binary_target(output, target) > 0.5, -logits, logits)),
                 most_log_loss);
}

Named<Metric> tag_metrics(const std::vector<float>& thresholds) {
  const auto says_yes = [thresholds](const Tensor& probability) {
    return thresholds.empty() ? probability > 0.5
                              : probability > constant(Array({std::ssize(thresholds)}, thresholds));
  };
  const auto is_all_right = [says_yes](const Tensor& output, const Tensor& target) {
    const auto [probability, is_yes] = binary_cases(output, target);
    return min(cast(says_yes(probability) == is_yes, f32), -1);
  };
  // For each tag: the hits, the rows that have it, and those that are said to.
  const auto tally = [says_yes](const Tensor& output, const Tensor& target, const Tensor& weights) {
    const auto [probability, is_yes] = binary_cases(output, target);
    const auto count = [&](const Tensor& is) {
      return sum(select(is, reshape(weights, {-1, 1}), 0), 0);
    };
    const Tensor said = says_yes(probability);
    return std::vector{count(is_yes & said), count(is_yes), count(said)};
  };
  // With 0 for the share of the guesses in a hit's chances this is recall, and with a half F1.
  const auto mean_over_tags = [](double guesses) {
    return [guesses](const Metric::Sums& sums) {
      double total = 0;
      for (std::size_t i = 0; i < sums[0].size(); ++i) {
        total += share_of(sums[0][i], (1 - guesses) * sums[1][i] + guesses * sums[2][i]);
      }
      return total / static_cast<double>(sums[0].size());
    };
  };
  return {{"accuracy", Mean("", is_all_right)},
          {"macro_f1", Metric("", tally, mean_over_tags(0.5))},
          {"macro_recall", Metric("", tally, mean_over_tags(0))},
          {"log_loss", Mean("", tag_log_loss)},
          {"auc", ExactAUC()}};
}

/// Of the nearest grades.
Metric kappa_of_values(const std::vector<int>& grades) {
  const Metric kappa = QuadraticKappa();
  const auto tally = [grades, count = state_of(kappa).tally](
                         const Tensor& output, const Tensor& target, const Tensor& weights) {
    const auto nearest = [&](const Tensor& x) {
      return cast(floor(clip(reshape(x, {-1}), grades.at(0), grades[1]) - grades[0] + 0.5), i32);
    };
    return count(one_hot(nearest(output), grades.at(1) - grades[0] + 1), nearest(target), weights);
  };
  return {"", tally, state_of(kappa).finish};
}

Named<Metric> all_metrics(Task task, const Scoring& scoring = {}) {
  if (task == Task::multi_label) return tag_metrics(scoring.thresholds);
  if (task == Task::regress) {
    return {{"rmse", RootMeanSquaredError()},
            {"mae", Mean("", MeanAbsoluteError())},
            {"r2", R2Score()},
            {"quadratic_kappa", kappa_of_values(scoring.grades)}};
  }
  return {{"accuracy", Accuracy()},
          {"macro_f1", MacroF1()},
          {"macro_recall", macro_recall_of_all("")},
          {"log_loss", Mean("", class_log_loss)},
          {"auc", ExactAUC()},
          {"quadratic_kappa", QuadraticKappa()}};
}

Loss in_deviations(const Loss& loss, const Model& model) {
  const std::optional<Array> scale = target_deviations(model);
  if (!scale) return loss;
  return [loss, scale = *scale](const Tensor& output, const Tensor& target) {
    return loss(output / constant(scale), target_like(output, target) / constant(scale));
  };
}

}  // namespace

std::optional<Array> target_deviations(const Model& model) {
  for (const auto& [path, weight] : model.weights()) {
    if (path.ends_with(std::string(units_layer) + "/deviation")) return weight.value();
  }
  return std::nullopt;
}

std::vector<std::string> loss_names(Task task) {
  if (task == Task::regress) return {"mse", "mae", "huber"};
  if (task == Task::multi_label) return {"binary_crossentropy", "binary_focal_crossentropy"};
  return {"cross_entropy",
          "focal",
          "arcface",
          "sparse_categorical_crossentropy",
          "categorical_crossentropy",
          "categorical_focal_crossentropy"};
}

std::vector<std::string> metric_names(Task task) { return all_metrics(task).names(); }

std::vector<std::string> usual_metric_names(Task task) {
  if (task == Task::regress) return {"rmse", "mae", "r2"};
  return {"accuracy", "macro_f1"};
}

Loss loss_of(const Model& model, Task task, double smoothing) {
  const std::string* named = model.metadata().find(loss_key);
  const std::string name = named != nullptr ? *named : loss_names(task)[0];
  if (task == Task::regress) return in_deviations(Loss(name), model);
  if (smoothing == 0) return name;
  const bool is_focal = name.find("focal") != std::string::npos;
  if (task == Task::multi_label) {
    return is_focal ? BinaryFocalCrossEntropy({.label_smoothing = smoothing})
                    : BinaryCrossEntropy({smoothing});
  }
  return is_focal ? FocalCrossEntropy({.label_smoothing = smoothing}) : CrossEntropy({smoothing});
}

std::vector<Metric> metrics_of(const Model& model, Task task) {
  const Scoring scoring = Scoring::of(model);
  const Named<Metric> all = all_metrics(task, scoring);
  std::vector<std::string> names = usual_metric_names(task);
  std::ranges::copy_if(scoring.metrics, std::back_inserter(names), [&](const std::string& name) {
    return std::ranges::count(names, name) == 0;
  });
  std::vector<Metric> chosen;
  chosen.reserve(names.size());
  for (const std::string& name : names) chosen.push_back(fresh_copy(all[name], name));
  return chosen;
}

void add_means_over_heads(const Model& model) {
  const std::vector<std::string> heads = model.output_names();
  if (heads.size() == 1) return;
  Scoring scoring = Scoring::of(model);
  scoring.head_weights.resize(heads.size(), 1);
  const auto derive = [heads, scoring](Scores& scores) {
    const std::vector<double>& weights = scoring.head_weights;
    for (const std::string& metric : scoring.metrics) {
      double total = 0;
      for (std::size_t i = 0; i < heads.size(); ++i)
        total += weights[i] * scores[heads[i] + "_" + metric];
      scores.set(metric, total / std::accumulate(weights.begin(), weights.end(), 0.0));
    }
  };
  const Compiled& compiled = compiled_state(model, "scoring");
  compiled.train_scores->derive = compiled.test_scores->derive = derive;
}

void compile_as_trained(const Model& model) {
  if (!is_run(model.metadata())) return;
  const Task task = model_state_of(model).task.value_or(Task::classify);
  CompileOptions options;
  try {
    options = {.loss = loss_of(model, task), .metrics = metrics_of(model, task)};
  } catch (const Error& error) {
    // A program has trained the run further, with a loss of its own or for another task.
    if (error.kind() == ErrorKind::bad_data) throw;
    return;
  }
  model.compile(options);
  add_means_over_heads(model);
}

}  // namespace lockstep
