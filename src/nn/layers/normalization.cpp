#include <cmath>

#include "core/call_site.hpp"
#include "lockstep/composite.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/layers/for_recipe.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

Shape channels_of(const Tensor& x) {
  if (x.rank() < 2) fail("it needs [batch, ..., channels], but got {}.", graph::describe(x));
  return {x.shape()[-1]};
}

class BatchNormModule : public SavableModule {
 public:
  explicit BatchNormModule(BatchNormOptions options) : options_(std::move(options)) {}
  explicit BatchNormModule(LayerConfig& config) {
    options_.momentum = config.take("momentum", options_.momentum);
    options_.epsilon = config.take("epsilon", options_.epsilon);
    options_.unbiased = config.take("unbiased", options_.unbiased);
  }

  [[nodiscard]] LayerConfig config() const override {
    return {{"momentum", options_.momentum},
            {"epsilon", options_.epsilon},
            {"unbiased", options_.unbiased}};
  }

  void validate() const override {
    require_share("its momentum", options_.momentum);
    require_not_negative("its epsilon", options_.epsilon);
  }

  Tensor call(const Tensor& input) override {
    const Shape channels = channels_of(input);
    const Tensor x = cast(input, f32);
    const Variable gamma = weight("gamma", channels, options_.gamma_initializer);
    const Variable beta = weight("beta", channels, zeros());
    const Variable stored_mean = weight("moving_mean", channels, zeros(), {.trainable = false});
    const Variable stored_variance =
        weight("moving_variance", channels, ones(), {.trainable = false});

    Tensor x_mean = stored_mean.read();
    Tensor x_variance = stored_variance.read();
    if (training() && trainable()) {
      std::vector<int> axes(x.rank() - 1);
      for (int axis = 0; axis < x.rank() - 1; ++axis) axes[axis] = axis;
      x_mean = mean(x, axes);
      x_variance = variance(x, axes);
      const std::int64_t count = x.shape().elements() / channels[0];
      const double correction =
          options_.unbiased && count > 1 ? 1 + 1 / static_cast<double>(count - 1) : 1;
      const double keep = options_.momentum;
      stored_mean.assign(stored_mean * keep + x_mean * (1 - keep));
      stored_variance.assign(stored_variance * keep + x_variance * ((1 - keep) * correction));
    }
    Tensor y = (x - x_mean) * (gamma / sqrt(x_variance + options_.epsilon)) + beta;
    mark_composite("lockstep.batch_norm", {x, gamma.read(), beta.read(), x_mean, x_variance}, {y},
                   {{"epsilon", options_.epsilon}});
    return y;
  }

 private:
  BatchNormOptions options_;
};

class LayerNormModule : public SavableModule {
 public:
  explicit LayerNormModule(double epsilon) : epsilon_(epsilon) {}
  explicit LayerNormModule(LayerConfig& config)
      : epsilon_(config.take("epsilon", LayerNormOptions().epsilon)) {}
  [[nodiscard]] LayerConfig config() const override { return {{"epsilon", epsilon_}}; }
  void validate() const override { require_not_negative("its epsilon", epsilon_); }

  Tensor call(const Tensor& input) override {
    const Shape channels = channels_of(input);
    const Variable gamma = weight("gamma", channels, ones());
    const Variable beta = weight("beta", channels, zeros());
    const Tensor x = cast(input, f32);
    const Tensor x_mean = mean(x, -1, keep_dims);
    Tensor y = (x - x_mean) * (1 / sqrt(variance(x, -1, keep_dims) + epsilon_)) * gamma + beta;
    mark_composite("lockstep.layer_norm", {x, gamma.read(), beta.read()}, {y},
                   {{"epsilon", epsilon_}});
    return y;
  }

 private:
  double epsilon_;
};

class GroupNormModule : public SavableModule {
 public:
  GroupNormModule(std::int64_t groups, double epsilon) : groups_(groups), epsilon_(epsilon) {}
  explicit GroupNormModule(LayerConfig& config)
      : groups_(config.take<std::int64_t>("groups", 32)),
        epsilon_(config.take("epsilon", GroupNormOptions().epsilon)) {}

  [[nodiscard]] LayerConfig config() const override {
    return {{"groups", groups_}, {"epsilon", epsilon_}};
  }

  void validate() const override {
    if (groups_ < 1) fail("it needs at least one group, but got {}.", groups_);
    require_not_negative("its epsilon", epsilon_);
  }

  /// A group's moments are merged from its channels', so every pass over `x` runs along whole rows.
  Tensor call(const Tensor& input) override {
    const Shape channels = channels_of(input);
    if (channels[0] % groups_ != 0) {
      fail("it cannot cut {} channels into {} groups.", channels[0], groups_);
    }
    const Variable gamma = weight("gamma", channels, ones());
    const Variable beta = weight("beta", channels, zeros());
    const Tensor x = cast(input, f32);
    const Shape grouped = {x.shape()[0], groups_, channels[0] / groups_};
    std::vector<int> places;
    Shape per_channel = x.shape();
    for (int axis = 1; axis < x.rank() - 1; ++axis) {
      places.push_back(axis);
      per_channel = per_channel.with(axis, 1);
    }
    const auto for_each_channel = [&](const Tensor& of_groups) {
      return reshape(broadcast_to(of_groups, grouped), per_channel);
    };
    const Tensor means = reshape(mean(x, places), grouped);
    const Tensor x_variance =
        mean(reshape(variance(x, places), grouped), -1, keep_dims) + variance(means, -1, keep_dims);
    const Tensor scale = for_each_channel(1 / sqrt(x_variance + epsilon_)) * gamma;
    Tensor y = (x - for_each_channel(mean(means, -1, keep_dims))) * scale + beta;
    mark_composite("lockstep.group_norm", {x, gamma.read(), beta.read()}, {y},
                   {{"groups", static_cast<double>(groups_)}, {"epsilon", epsilon_}});
    return y;
  }

 private:
  std::int64_t groups_;
  double epsilon_;
};

class NormalizationModule : public SavableModule {
 public:
  /// For `load`, which sets the weights itself.
  explicit NormalizationModule(LayerConfig& config)
      : fills_gaps_(config.take("fill_gaps", false)),
        inverts_(config.take("invert", false)),
        as_in_keras_(config.take("keras_weights", false)) {}
  NormalizationModule(const Array& examples, Location where, bool fills_gaps = false,
                      bool inverts = false)
      : fills_gaps_(fills_gaps), inverts_(inverts) {
    const CallSite site(where);
    if (examples.shape().rank() < 2 || examples.elements() == 0) {
      fail("Normalization needs examples as [rows, ..., features], but got {}.",
           to_string(type_of(examples)));
    }
    measure(examples.cast(f32));
  }

  [[nodiscard]] LayerConfig config() const override {
    LayerConfig config;
    if (fills_gaps_) config.set("fill_gaps", true);
    if (inverts_) config.set("invert", true);
    if (as_in_keras_) config.set("keras_weights", true);
    return config;
  }

  Tensor call(const Tensor& x) override {
    const Shape features = channels_of(x);
    if (!means_.empty() && features[0] != std::ssize(means_)) {
      fail("its examples had {} features, but it got {}.", means_.size(), graph::describe(x));
    }
    const auto statistic = [&](const char* name, const std::vector<float>& measured, float usual) {
      const auto first = [measured](const Shape& shape, Random&) { return Array(shape, measured); };
      return weight(name, features, measured.empty() ? filled_with(usual) : first,
                    {.trainable = false});
    };
    const Tensor mean = statistic("mean", means_, 0).read();
    const Tensor spread = statistic(as_in_keras_ ? "variance" : "deviation", deviations_, 1).read();
    if (as_in_keras_) weight("count", {}, zeros(), {.trainable = false});
    const Tensor deviation = as_in_keras_ ? maximum(sqrt(spread), 1e-7) : spread;
    const Tensor values = cast(x, f32);
    if (inverts_) return values * deviation + mean;
    return ((fills_gaps_ ? select(is_finite(values), values, mean) : values) - mean) / deviation;
  }

 private:
  /// By Welford's method, under which a constant's deviation is exactly 0.
  void measure(const Array& examples) {
    const std::int64_t width = examples.shape()[-1];
    const std::int64_t rows = examples.elements() / width;
    std::vector<double> means(width);
    std::vector<double> squares(width);
    std::vector<double> counts(width);
    const float* value = examples.values().data();
    for (std::int64_t row = 0; row < rows; ++row) {
      for (std::int64_t i = 0; i < width; ++i, ++value) {
        if (fills_gaps_ && std::isnan(*value)) continue;
        const double gap = *value - means[i];
        means[i] += gap / ++counts[i];
        squares[i] += gap * (*value - means[i]);
      }
    }
    for (std::int64_t i = 0; i < width; ++i) {
      if (!std::isfinite(squares[i])) {
        fail(ErrorKind::bad_data, "feature {} of Normalization's examples is not always finite.", i,
             Hint("Fill in its gaps."));
      }
      const auto deviation = static_cast<float>(std::sqrt(squares[i] / std::max(counts[i], 1.0)));
      means_.push_back(static_cast<float>(means[i]));
      deviations_.push_back(std::isnormal(deviation) ? deviation : 1);
    }
  }

  bool fills_gaps_;
  bool inverts_;
  /// Its weights are a mean, a variance and a count.
  bool as_in_keras_ = false;
  std::vector<float> means_;
  std::vector<float> deviations_;
};

const bool registered = register_built_in<BatchNormModule>("batch_norm") &&
                        register_built_in<LayerNormModule>("layer_norm") &&
                        register_built_in<GroupNormModule>("group_norm") &&
                        register_built_in<NormalizationModule>("normalization");

}  // namespace

Layer normalization_with_gaps(const Array& examples, const std::string& name) {
  return {NormalizationModule(examples, Location::current(), true), name};
}

Layer inverse_normalization(const Array& examples, const std::string& name) {
  return {NormalizationModule(examples, Location::current(), false, true), name};
}

BatchNorm::BatchNorm(const BatchNormOptions& options, Location where)
    : Layer(BatchNormModule(options), options.name, where) {}

LayerNorm::LayerNorm(const LayerNormOptions& options, Location where)
    : Layer(LayerNormModule(options.epsilon), options.name, where) {}

GroupNorm::GroupNorm(std::int64_t groups, const GroupNormOptions& options, Location where)
    : Layer(GroupNormModule(groups, options.epsilon), options.name, where) {}

Normalization::Normalization(const Array& examples, const LayerOptions& options, Location where)
    : Layer(NormalizationModule(examples, where), options.name, where) {}

}  // namespace lockstep
