// The Vision Transformer (Dosovitskiy et al. 2020, arXiv:2010.11929) as timm builds it. DINOv2
// (Oquab et al. 2023, arXiv:2304.07193) adds a trained scale to each residual branch.
#include "lockstep/ops.hpp"
#include "models/backbone.hpp"
#include "models/mlp.hpp"
#include "nn/attention.hpp"
#include "nn/require.hpp"

namespace lockstep::models {
namespace {

/// A block whose input has this name works out the class token alone. In the last block, that is
/// all that a classifier needs.
const std::string for_class_token = "for_class_token";

Tensor wanted_of(const Tensors& inputs, const Tensor& tokens) {
  return inputs.contains(for_class_token) ? slice(tokens, 1, 0, 1) : tokens;
}

/// One product gives the queries, the keys and the values of all heads.
class SelfAttention : public Module {
 public:
  SelfAttention(std::int64_t width, std::int64_t heads)
      : heads_(heads), inward_(timm_dense(3 * width, "qkv")), outward_(timm_dense(width, "proj")) {}

  Tensors call_many(const Tensors& inputs) override {
    const Tensor all = inward_(inputs.begin()->second);
    const std::int64_t width = all.shape()[2] / 3;
    const auto third = [&](std::int64_t i) { return slice(all, 2, i * width, (i + 1) * width); };
    const Tensor query = split_heads(wanted_of(inputs, third(0)), heads_);
    const Tensor key = split_heads(third(1), heads_);
    const Tensor value = split_heads(third(2), heads_);
    return {{only_output, outward_(join_heads(scaled_dot_product_attention(query, key, value)))}};
  }

 private:
  std::int64_t heads_;
  Dense inward_;
  Dense outward_;
};

class Block : public Module {
 public:
  Block(std::int64_t width, std::int64_t heads, bool layer_scale)
      : attention_(SelfAttention(width, heads), "attn"),
        mlp_(Mlp(width), "mlp"),
        layer_scale_(layer_scale) {}

  Tensors call_many(const Tensors& inputs) override {
    const auto& [name, tokens] = *inputs.begin();
    const Tensor attended = attention_(Tensors{{name, first_norm_(tokens)}})[only_output];
    const Tensor x = wanted_of(inputs, tokens) + scaled(attended, "ls1.gamma");
    return {{only_output, x + scaled(mlp_(second_norm_(x)), "ls2.gamma")}};
  }

 private:
  [[nodiscard]] Tensor scaled(const Tensor& branch, const std::string& name) const {
    return layer_scale_ ? branch * weight(name, {branch.shape()[2]}, filled_with(1e-5F)) : branch;
  }

  LayerNorm first_norm_ = timm_layer_norm("norm1");
  Layer attention_;
  LayerNorm second_norm_ = timm_layer_norm("norm2");
  Layer mlp_;
  bool layer_scale_;
};

class VisionTransformer : public Backbone {
 public:
  explicit VisionTransformer(LayerConfig& config)
      : Backbone(config, "head"),
        architecture_(config.take("architecture", "VisionTransformer")),
        width_(config.take<std::int64_t>("width")),
        depth_(config.take<std::int64_t>("depth", 12)),
        heads_(config.take<std::int64_t>("heads")),
        patch_(config.take<std::int64_t>("patch")),
        grid_(config.take<std::int64_t>("grid")),
        layer_scale_(config.take("layer_scale", false)),
        embedding_(width_, patch_,
                   {.stride = patch_, .initializer = lecun_uniform(), .name = "patch_embed.proj"}) {
  }

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig all = Backbone::config();
    all.set("architecture", architecture_);
    all.set("width", width_);
    all.set("depth", depth_);
    all.set("heads", heads_);
    all.set("patch", patch_);
    all.set("grid", grid_);
    all.set("layer_scale", layer_scale_);
    return all;
  }

  void validate() const override {
    Backbone::validate();
    require_positive("its depth", depth_);
    require_positive("its grid", grid_);
    if (heads_ < 1 || width_ % heads_ != 0) {
      fail("it cannot cut {} channels into {} heads.", width_, heads_);
    }
  }

  [[nodiscard]] std::string timm_architecture() const override { return architecture_; }

  [[nodiscard]] TimmWeight in_timm(const std::string& path, const Shape& shape) const override {
    if (path == "cls_token" || path == "pos_embed") return {path, shape};
    return TimmWeight::usual(path, shape);
  }

  [[nodiscard]] FineMap fine_map() const override {
    return {"norm", patch_, static_cast<double>(patch_ - 1) / 2};
  }

 private:
  [[nodiscard]] bool has_class_token() const override { return true; }

  Features features(const Tensor& images) override {
    require_side(images, patch_);
    // Pixels beyond the last whole patch are left out, as they are in timm.
    const Tensor patches = embedding_(images);
    const auto as_map = [&](const Tensor& all) {
      return reshape(slice(all, 1, 1, all.shape()[1]), patches.shape());
    };
    Features result;
    Tensor tokens = first_tokens(patches);
    Tensor first;
    for (std::int64_t i = 0; i < depth_; ++i) {
      const std::string name = fmt::format("blocks.{}", i);
      if (i == std::ssize(blocks_)) blocks_.emplace_back(Block(width_, heads_, layer_scale_), name);
      if (i == depth_ - 1) first = blocks_[i](Tensors{{for_class_token, tokens}})[only_output];
      tokens = blocks_[i](tokens);
      result.maps.set(name, as_map(tokens));
    }
    // Apart, so that a model which uses only one of them does not compute the other.
    result.class_token = norm_(reshape(first, {-1, width_}));
    result.maps.set("norm", norm_(as_map(tokens)));
    return result;
  }

  /// The class token and then the patches, each with the embedding of its position. Those are kept
  /// on the grid that they were trained on, and every step resamples them to that of its images.
  [[nodiscard]] Tensor first_tokens(const Tensor& patches) const {
    const Shape& shape = patches.shape();
    const Variable class_token = weight("cls_token", {1, 1, width_}, normal(1e-6));
    const std::int64_t places = 1 + Shape{grid_, grid_}.elements();
    const Variable positions = weight("pos_embed", {1, places, width_}, small_normal());
    const Tensor stored = reshape(slice(positions, 1, 1, places), {1, grid_, grid_, width_});
    const Tensor placed =
        patches + resize(stored, {shape[1], shape[2]}, {Interpolation::bicubic, true});
    const Tensor first = class_token + slice(positions, 1, 0, 1);
    return concatenate(
        {broadcast_to(first, {shape[0], 1, width_}), reshape(placed, {shape[0], -1, width_})}, 1);
  }

  std::string architecture_;
  std::int64_t width_;
  std::int64_t depth_;
  std::int64_t heads_;
  /// The side of a patch in pixels, and that of the position embeddings in patches.
  std::int64_t patch_;
  std::int64_t grid_;
  bool layer_scale_;
  Conv2D embedding_;
  /// Made at the first call, when the settings have been validated.
  std::vector<Layer> blocks_;
  LayerNorm norm_ = timm_layer_norm("norm");
};

const bool registered = register_built_in<VisionTransformer>("vit");

}  // namespace
}  // namespace lockstep::models
