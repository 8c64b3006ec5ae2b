// ConvNeXt (Liu et al. 2022, arXiv:2201.03545) as timm builds it.
#include "lockstep/ops.hpp"
#include "models/backbone.hpp"
#include "models/mlp.hpp"

namespace lockstep::models {
namespace {

struct Variant {
  /// The channels of the first stage. Each further stage doubles them.
  std::int64_t width;
  /// The blocks of the third stage, and of each of the others.
  int most_blocks;
  int other_blocks;
  /// timm's own small variants keep the MLP's kernels as 1x1 convolutions.
  bool has_convolutional_mlp = false;
};

const Named<Variant>& variants() {
  static const Named<Variant> all = {{"atto", {40, 6, 2, true}}, {"femto", {48, 6, 2, true}},
                                     {"pico", {64, 6, 2, true}}, {"nano", {80, 8, 2, true}},
                                     {"tiny", {96, 9, 3}},       {"small", {96, 27, 3}},
                                     {"base", {128, 27, 3}}};
  return all;
}

constexpr std::string_view layer_scale = "layer_scale";

/// Makes one cell of each square of `side` cells.
Conv2D merge_cells(std::int64_t width, std::int64_t side, const std::string& name) {
  return {width, side, {.stride = side, .initializer = small_normal(), .name = name}};
}

class Block : public Module {
 public:
  explicit Block(std::int64_t width)
      : depthwise_(
            width, 7,
            {.padding = 3, .groups = width, .initializer = small_normal(), .name = "conv_dw"}),
        mlp_(Mlp(width), "mlp") {}

  Tensor call(const Tensor& x) override {
    const Variable scale = weight(std::string(layer_scale), {x.shape()[3]}, filled_with(1e-6F));
    return x + mlp_(norm_(depthwise_(x))) * scale;
  }

 private:
  Conv2D depthwise_;
  LayerNorm norm_ = timm_layer_norm("norm");
  Layer mlp_;
};

class Downsample : public Module {
 public:
  explicit Downsample(std::int64_t width) : merge_(merge_cells(width, 2, "1")) {}

  Tensor call(const Tensor& x) override { return merge_(norm_(x)); }

 private:
  LayerNorm norm_ = timm_layer_norm("0");
  Conv2D merge_;
};

class ConvNeXt : public Backbone {
 public:
  explicit ConvNeXt(LayerConfig& config)
      : Backbone(config, "head.fc"),
        name_(config.take<std::string>("variant")),
        variant_(variants()[name_]) {
    blocks_.push_back({timm_layer_norm("stem.1")});
    for (int stage = 0; stage < 4; ++stage) {
      const std::int64_t width = variant_.width << stage;
      if (stage > 0) {
        blocks_.push_back(
            {Layer(Downsample(width), fmt::format("stages.{}.downsample", stage)), 2});
      }
      for (int i = 0; i < (stage == 2 ? variant_.most_blocks : variant_.other_blocks); ++i) {
        blocks_.push_back({Layer(Block(width), fmt::format("stages.{}.blocks.{}", stage, i))});
      }
    }
  }

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig all = Backbone::config();
    all.set("variant", name_);
    return all;
  }

  [[nodiscard]] std::string timm_architecture() const override { return "convnext_" + name_; }

  [[nodiscard]] TimmWeight in_timm(const std::string& path, const Shape& shape) const override {
    TimmWeight theirs = TimmWeight::usual(path, shape);
    if (path.ends_with(layer_scale)) {
      theirs.name.replace(path.size() - layer_scale.size(), layer_scale.size(), "gamma");
    }
    if (variant_.has_convolutional_mlp && path.starts_with("stages.") && shape.rank() == 2) {
      theirs.shape = {shape[1], shape[0], 1, 1};
    }
    return theirs;
  }

  /// Its cells are squares of pixels that do not overlap.
  [[nodiscard]] FineMap fine_map() const override { return {.first_center = 7.5}; }

 private:
  [[nodiscard]] const Layer* neck() const override { return &neck_; }

  Features features(const Tensor& images) override {
    require_side(images, 32);
    Pyramid pyramid;
    pyramid.add(stem_(images), 4);
    pyramid.add(blocks_);
    return {pyramid.maps()};
  }

  std::string name_;
  Variant variant_;
  Conv2D stem_ = merge_cells(variant_.width, 4, "stem.0");
  std::vector<StridedBlock> blocks_;
  LayerNorm neck_ = timm_layer_norm("head.norm");
};

const bool registered = register_built_in<ConvNeXt>("convnext");

}  // namespace
}  // namespace lockstep::models
