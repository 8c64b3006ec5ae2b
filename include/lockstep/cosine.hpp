#pragma once

#include <string>

#include "lockstep/layer.hpp"
#include "lockstep/losses.hpp"

#pragma GCC visibility push(default)

// Classifying by angle, which trains features to be compared by their cosine.
namespace lockstep {

/// `x` over its Euclidean length along one axis. A vector of zeros stays so.
Tensor l2_normalize(const Operand& x, int axis = -1);

/// For `CosineClassifier`.
struct CosineClassifierOptions {
  /// The largest logit. Cosines alone are too close together for a softmax.
  double scale = 32;
  /// Only a column's direction counts. Short ones turn to their classes within a few steps, where
  /// long ones would drag pretrained features to wherever they happen to point.
  Initializer initializer = normal(0.002);
  std::string name{};
};

/// Logits: `scale` times the cosine between each row and each class's column of the kernel.
struct CosineClassifier : Layer {
  explicit CosineClassifier(std::int64_t classes, const CosineClassifierOptions& options = {},
                            Location where = Location::current());
};

/// For `ArcFace`.
struct ArcFaceOptions {
  /// In radians.
  double margin = 0.1;
};

/// Cross-entropy, once `margin` has been added to the angle between each row and its own class,
/// unless that would take the angle past pi. The output must be the direct result of a
/// CosineClassifier. Metrics and predictions see no margin.
Loss ArcFace(ArcFaceOptions options = {}, Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
