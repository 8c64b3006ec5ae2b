#pragma once

#include <concepts>
#include <functional>
#include <optional>
#include <string>
#include <type_traits>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// Gives each example's loss, as `f32[batch]`. `fit` takes the mean, over any further axes too.
class Loss {
 public:
  /// No loss.
  Loss() = default;
  /// By its Keras name, in any letter case: "mse", "LogCosh", "sparse_categorical_crossentropy".
  Loss(const std::string& name, Location where = Location::current());
  Loss(const char* name, Location where = Location::current()) : Loss(std::string(name), where) {}
  /// Your own function of an output and its target, in that order: the reverse of Keras's. For an
  /// output of one unit, a target that lacks that last axis is given it.
  template <class F>
    requires(!std::derived_from<F, Loss> &&
             std::is_invocable_r_v<Tensor, F&, const Tensor&, const Tensor&>)
  Loss(F function) : function_(std::move(function)) {}

  /// Inside a step.
  Tensor operator()(const Tensor& output, const Tensor& target,
                    Location where = Location::current()) const;
  /// False for `Loss()`.
  explicit operator bool() const { return static_cast<bool>(function_); }

 private:
  friend struct detail::Access;
  std::function<Tensor(const Tensor&, const Tensor&)> function_;
};

// One class in a row. The output holds logits on its last axis; the direct result of a softmax
// works too, and is as stable. Labels are class numbers, or rows of probabilities. A class number
// out of range makes the step fail.

/// For `CrossEntropy` and `BinaryCrossEntropy`.
struct CrossEntropyOptions {
  /// The share of each target that is spread evenly over all classes.
  double label_smoothing = 0;
};

/// Keras's sparse and its categorical cross-entropy in one.
Loss CrossEntropy(CrossEntropyOptions options = {}, Location where = Location::current());
/// The same at once, inside a step.
Tensor cross_entropy(const Tensor& output, const Tensor& labels, CrossEntropyOptions options = {},
                     Location where = Location::current());

/// For `FocalCrossEntropy`.
struct FocalOptions {
  /// A factor on the whole loss.
  double alpha = 0.25;
  /// At 0, easy examples count in full.
  double gamma = 2;
  double label_smoothing = 0;
};

/// Cross-entropy times alpha * (1 - p)^gamma, so that easy examples count for little.
Loss FocalCrossEntropy(FocalOptions options = {}, Location where = Location::current());

// A yes or no in each element. The output holds logits, or is the direct result of a sigmoid.
// Targets have its shape, and lie from 0 to 1. An example's loss is the mean over its elements.

/// For two classes, or for several labels at once.
Loss BinaryCrossEntropy(CrossEntropyOptions options = {}, Location where = Location::current());

/// For `BinaryFocalCrossEntropy`.
struct BinaryFocalOptions {
  /// If set, a yes weighs this much, and a no 1 - alpha.
  std::optional<double> alpha{};
  double gamma = 2;
  double label_smoothing = 0;
};

/// Binary cross-entropy times (1 - p)^gamma, where p is the probability of the right answer.
Loss BinaryFocalCrossEntropy(BinaryFocalOptions options = {}, Location where = Location::current());

// Regression. Targets have the output's shape, and may lack a last axis of size 1. An example's
// loss is the mean over its elements.

/// The square, and the magnitude, of output - target.
Loss MeanSquaredError();
Loss MeanAbsoluteError();
/// Half the squared error up to `delta`, and a straight line beyond.
Loss Huber(double delta = 1, Location where = Location::current());
/// log(cosh(output - target)), without overflow.
Loss LogCosh();

}  // namespace lockstep

#pragma GCC visibility pop
