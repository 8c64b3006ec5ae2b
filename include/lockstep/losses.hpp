#pragma once

#include <functional>

#include "lockstep/tensor.hpp"

namespace lockstep {

/// Gives each example's loss, as `f32[batch]`. `fit` takes the mean, over any further axes too.
using Loss = std::function<Tensor(const Tensor& output, const Tensor& target)>;

struct CrossEntropyOptions {
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

/// Each example's cross-entropy. `output` holds logits on its last axis; the direct result of a
/// softmax works too, and is as stable. `labels` are class numbers, or `f32` rows of probabilities.
/// A class number out of range makes the step fail.
Tensor cross_entropy(const Tensor& output, const Tensor& labels, CrossEntropyOptions options = {},
                     Location where = Location::current());

/// The mean of the squared differences in each example.
Tensor mean_squared_error(const Tensor& output, const Tensor& target,
                          Location where = Location::current());

/// The same two, for `Model::compile`.
Loss CrossEntropy(CrossEntropyOptions options = {});
Loss MeanSquaredError();

}  // namespace lockstep
