#pragma once

#include "lockstep/layers.hpp"
#include "lockstep/models.hpp"
#include "models/pyramid.hpp"
#include "models/scaling.hpp"
#include "nn/built_in.hpp"

// What the networks that carry timm's weights have in common. Their layers are named so that a
// weight's path, with dots for slashes, is as a rule its name in timm.
namespace lockstep::models {

/// How timm stores one weight.
struct TimmWeight {
  /// The rule for PyTorch's own layers: a kernel is `weight`, and has its outputs first.
  static TimmWeight usual(const std::string& path, const Shape& ours);

  std::string name;
  Shape shape;
  /// Whether its elements lie as [out, in, ...], where ours lie as [..., in, out].
  bool outputs_first = false;
};

/// What the names of weights begin with that timm has no place for.
inline const std::string foreign_prefix = "lockstep.";

/// The feature map that local features are taken from.
struct FineMap {
  std::string name = Pyramid::name_of(16);
  /// The pixels from one cell to the next.
  std::int64_t stride = 16;
  /// The pixel, on either axis, that the first cell is centred on. It holds for images whose sides
  /// are multiples of the stride.
  double first_center = 0;
};

class Backbone : public SavableModule {
 public:
  /// `classifier` is timm's name for the layer that `include_top` adds. The scaling is `usual`
  /// unless the config holds one.
  Backbone(LayerConfig& config, const std::string& classifier,
           const Scaling& usual = Scaling::imagenet());

  [[nodiscard]] LayerConfig config() const override;
  void validate() const override;
  Tensors call_many(const Tensors& inputs) final;

  [[nodiscard]] virtual std::string timm_architecture() const { return kind(); }
  /// For the weight at `path` inside this backbone.
  [[nodiscard]] virtual TimmWeight in_timm(const std::string& path, const Shape& shape) const {
    return TimmWeight::usual(path, shape);
  }
  [[nodiscard]] const std::string& classifier() const { return state_of(top_).name; }
  /// Whether a weight of timm's lies behind the point where this backbone ends.
  [[nodiscard]] bool ends_before(const std::string& timm_name) const;
  /// Whether its output, once it is pooled, is what timm's classifier takes.
  [[nodiscard]] bool feeds_classifier() const { return pools() || neck() == nullptr; }
  [[nodiscard]] virtual FineMap fine_map() const { return {}; }

 protected:
  struct Features {
    /// By name. The last of them is the usual output.
    Tensors maps;
    /// Undefined where there is none.
    Tensor class_token{};
  };

  [[nodiscard]] const Scaling& usual_scaling() const { return usual_scaling_; }
  /// For a network whose windows have no padding, and so do not fit into a smaller image.
  static void require_side(const Tensor& images, std::int64_t least);

 private:
  /// From three scaled channels.
  virtual Features features(const Tensor& images) = 0;
  [[nodiscard]] virtual bool has_class_token() const { return false; }
  /// The layer that timm has between the pooling and the classifier, or null.
  [[nodiscard]] virtual const Layer* neck() const { return nullptr; }

  [[nodiscard]] bool pools() const { return include_top_ || pooling_ != "none"; }
  [[nodiscard]] Tensor scaled(const Tensor& images) const;
  [[nodiscard]] Tensor pooled(const Features& features) const;

  bool include_top_;
  bool normalized_;
  std::string pooling_;
  bool gives_maps_;
  Scaling usual_scaling_;
  Scaling scaling_;
  GeM gem_{{.name = foreign_prefix + "gem"}};
  Dense top_;
};

/// Null for any other layer.
const Backbone* as_backbone(const Layer& layer);

/// Calls a layer for other than its usual outputs, which `Model::summary` goes on showing.
Tensors call_aside(const Layer& layer, const Tensors& inputs, Mode mode);

struct FeatureMaps {
  /// The one that `Backbone::fine_map` describes: a ResNet's conv4.
  Tensor fine;
  Tensor last;
};

/// Inside a step: calls a backbone for these two maps, whatever it usually gives.
FeatureMaps feature_maps(const Layer& backbone, const Tensor& images);

/// Uniform with variance 2 / `fan`. timm counts a convolution's outputs, and not its inputs.
Initializer he_for_fan(std::int64_t fan);

/// BatchNorm with PyTorch's momentum and running variance.
BatchNorm torch_batch_norm(const std::string& name, const Initializer& gamma = ones(),
                           double epsilon = 1e-5);

/// A convolution and its BatchNorm.
struct ConvNorm {
  Tensor operator()(const Tensor& x) const { return norm(conv(x)); }

  Layer conv;
  BatchNorm norm;
};

}  // namespace lockstep::models
