#pragma once

#include "lockstep/tensor.hpp"

namespace lockstep {

/// Labels for an output of `[..., classes]`, as rows of probabilities of that shape. Class numbers,
/// of any numeric dtype and with or without a last axis of 1, are checked to be in range.
Tensor target_distribution(const Tensor& output, const Tensor& labels);

/// The logits behind a softmax's result; any other tensor is taken to hold logits itself.
Tensor logits_of(const Tensor& output);

/// The mean over all axes but the first.
Tensor mean_of_each_row(const Tensor& values);

}  // namespace lockstep
