// The cosine classifier, and the ArcFace loss that takes its result apart again.
#include "lockstep/cosine.hpp"

#include <numbers>

#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/require.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

Tensor inverse_length(const Tensor& x, int axis) {
  return 1 / sqrt(maximum(sum(square(x), axis, keep_dims), 1e-12));
}

/// A cosine classifier's result, as its two factors.
struct ScaledCosines {
  [[nodiscard]] Tensor logits() const { return clip(cosines, -1, 1) * scale; }

  /// The inverse of `logits`. Reading the scale off the graph spares the user from giving it twice.
  static ScaledCosines of(const Tensor& logits) {
    graph::Trace& trace = graph::Trace::current();
    const graph::Node& product = trace.graph[trace.id_of(logits)];
    if (product.op != graph::Op::multiply ||
        trace.graph[product.operands[0]].op != graph::Op::minimum) {
      fail(
          "ArcFace needs the direct result of a CosineClassifier.",
          Hint("End the model in {}CosineClassifier(classes), or use {}.",
               in_language("ls::", "layers."), in_language("ls::CrossEntropy", "a cross-entropy")));
    }
    return {trace.tensor(product.operands[0]), trace.tensor(product.operands[1])};
  }

  Tensor cosines;
  Tensor scale;
};

class CosineModule : public SavableModule {
 public:
  CosineModule(std::int64_t classes, CosineClassifierOptions options)
      : classes_(classes), options_(std::move(options)) {}
  explicit CosineModule(LayerConfig& config) : classes_(config.take<std::int64_t>("outputs")) {
    options_.scale = config.take("scale", options_.scale);
  }

  [[nodiscard]] LayerConfig config() const override {
    return {{"outputs", classes_}, {"scale", options_.scale}};
  }

  void validate() const override {
    if (classes_ < 1) fail("it needs at least one class, but got {}.", classes_);
    require_positive("its scale", options_.scale);
  }

  Tensor call(const Tensor& x) override {
    if (x.rank() != 2) {
      fail("it needs [batch, features], but got {}.", graph::describe(x),
           Hint("Pool a feature map first."));
    }
    const Tensor kernel = weight("kernel", {x.shape()[1], classes_}, options_.initializer).read();
    // Dividing the product, and not the kernel, saves a copy of what may be the largest weight.
    const Tensor cosines = matmul(l2_normalize(cast(x, f32)), kernel) * inverse_length(kernel, 0);
    return ScaledCosines{cosines, full({}, options_.scale)}.logits();
  }

 private:
  std::int64_t classes_;
  CosineClassifierOptions options_;
};

const bool registered = register_built_in<CosineModule>("cosine_classifier");

/// cos(angle + margin), by the sum formula. At a cosine of 1 the sine's slope would be infinite.
Tensor with_angular_margin(const Tensor& cosines, double margin) {
  const Tensor sines = sqrt(maximum((1 - cosines) * (1 + cosines), 1e-7));
  return select(cosines >= -std::cos(margin), cosines * std::cos(margin) - sines * std::sin(margin),
                cosines);
}

}  // namespace

Tensor l2_normalize(const Operand& x, int axis) {
  const CallSite site(x.where);
  const Tensor value = graph::floats_of("l2_normalize", x);
  return value * inverse_length(value, axis);
}

CosineClassifier::CosineClassifier(std::int64_t classes, const CosineClassifierOptions& options,
                                   Location where)
    : Layer(CosineModule(classes, options), options.name, where) {}

Loss ArcFace(ArcFaceOptions options, Location where) {
  const CallSite site(where);
  if (!(options.margin >= 0 && options.margin <= std::numbers::pi / 2)) {
    fail("ArcFace's margin must be from 0 to pi / 2 radians, but is {}.", options.margin);
  }
  return [options](const Tensor& output, const Tensor& labels) {
    const auto [cosines, scale] = ScaledCosines::of(output);
    const Tensor target = target_distribution(output, labels);
    const Tensor change = target * (with_angular_margin(cosines, options.margin) - cosines);
    return cross_entropy((cosines + change) * scale, target);
  };
}

}  // namespace lockstep
