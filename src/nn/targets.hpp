#pragma once

#include <string>

#include "core/fail.hpp"
#include "core/task.hpp"
#include "lockstep/tensor.hpp"

// How losses and metrics read a model's outputs and their targets.
namespace lockstep {

/// Numbers of any dtype as `i32`. The step fails with `problem`, as in `check`, on what is not a
/// whole number below `count`.
Tensor checked_indices(const Tensor& numbers, std::int64_t count, const std::string& problem,
                       const Hint& hint);

/// Labels for an output of `[..., classes]`, as rows of probabilities of that shape. Class numbers,
/// of any numeric dtype and with or without a last axis of 1, are checked to be in range.
Tensor target_distribution(const Tensor& output, const Tensor& labels);

/// The likeliest class of that. The step fails on a row that marks several classes.
Tensor class_of(const Tensor& output, const Tensor& labels);

/// For an output of one unit, a target that lacks that last axis gets it. Any other stays as it is.
Tensor aligned_target(const Tensor& output, const Tensor& target);

/// A target as `f32`, in the output's shape. It must have that, but for a last axis of size 1.
Tensor target_like(const Tensor& output, const Tensor& target);

/// The same, checked to lie from 0 to 1.
Tensor binary_target(const Tensor& output, const Tensor& target);

/// The logits behind a softmax's result; any other tensor is taken to hold logits itself.
Tensor logits_of(const Tensor& output);

/// The same for a sigmoid's result.
Tensor binary_logits_of(const Tensor& output);

/// An output that holds probabilities as it is; else its softmax, or for one unit its sigmoid.
Tensor probabilities_of(const Tensor& output);

/// The reverse, for losses and metrics: an output that stands for these probabilities or values.
Tensor output_for(Task task, const Tensor& predicted);

/// An output and its target as yes-or-no questions, by the rule in metrics.hpp.
struct BinaryCases {
  Tensor probability;
  Tensor is_yes;
};
BinaryCases binary_cases(const Tensor& output, const Tensor& target);

/// The mean over all axes but the first.
Tensor mean_of_each_row(const Tensor& values);

/// Whether an output is the direct result of a softmax or a sigmoid.
bool holds_probabilities(const Tensor& output);

}  // namespace lockstep
