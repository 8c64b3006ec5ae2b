#pragma once

#include "lockstep/model.hpp"

// The entries of a model's metadata that the library itself reads.
namespace lockstep {

/// A run's record, which is the recipe's own business.
inline constexpr const char* record_key = "lockstep.run";
/// The name of the loss that the model was trained with. A run without it had cross-entropy.
inline constexpr const char* loss_key = "loss";
/// A table's columns, as a JSON list.
inline constexpr const char* columns_key = "columns";

/// Whether this is the metadata of a run, and not of a model that a program saved.
bool is_run(const Named<std::string>& metadata);

std::vector<std::string> decode_columns(const std::string& text);

/// The metrics that every run reports.
std::vector<Metric> run_metrics();

/// Compiles a run's model with its loss and metrics, and leaves any other model alone.
void compile_as_trained(const Model& model);

}  // namespace lockstep
