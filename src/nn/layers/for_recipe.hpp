#pragma once

#include "core/task.hpp"
#include "lockstep/layer.hpp"

// Layers that the recipe builds, and that `load` therefore knows.
namespace lockstep {

/// A Normalization for which NaN is a gap: it is not measured, and it becomes the mean.
Layer normalization_with_gaps(const Array& examples, const std::string& name);

/// The reverse of a Normalization: from standard scores to the examples' own units.
Layer inverse_normalization(const Array& examples, const std::string& name);

/// From a list of several models' outputs, one that stands for the mean of their predictions.
Layer mean_prediction(Task task, const std::string& name);

}  // namespace lockstep
