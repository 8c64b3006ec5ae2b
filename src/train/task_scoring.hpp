#pragma once

#include "core/task.hpp"
#include "lockstep/model.hpp"

// The losses and metrics of each task, by the names that a run stores.
namespace lockstep {

/// A regression's last layer, which takes its outputs to the targets' own units.
inline constexpr const char* units_layer = "head_units";
/// Those of that layer, in a model that has it.
std::optional<Array> target_deviations(const Model& model);

/// The first is the usual one.
std::vector<std::string> loss_names(Task task);
std::vector<std::string> metric_names(Task task);
/// Those that every run of a task reports.
std::vector<std::string> usual_metric_names(Task task);

/// The loss of a model, whose metadata names it. A regression's is in standard deviations of each
/// target, so that all count alike, and any rate suits any units.
Loss loss_of(const Model& model, Task task, double smoothing = 0);

/// The usual metrics, and those that the model's metadata names. Each is scikit-learn's.
std::vector<Metric> metrics_of(const Model& model, Task task);

/// For a compiled model of several heads: adds, for each metric that its metadata names, the
/// weighted mean over the heads.
void add_means_over_heads(const Model& model);

/// Compiles a run's model with its loss and metrics, and leaves any other model alone.
void compile_as_trained(const Model& model);

}  // namespace lockstep
