#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/require.hpp"

namespace lockstep {
namespace {

class DropoutModule : public SavableModule {
 public:
  explicit DropoutModule(double rate) : rate_(rate) {}
  explicit DropoutModule(LayerConfig& config) : rate_(config.take<double>("rate")) {}
  [[nodiscard]] LayerConfig config() const override { return {{"rate", rate_}}; }
  void validate() const override { require_below_one("its rate", rate_); }

  Tensor call(const Tensor& input) override {
    Tensor x = cast(input, f32);
    if (!training() || rate_ == 0) return x;
    const Tensor draws = random_uniform(random_key(), mask_shape(x.shape()));
    return select(draws >= rate_, x * (1 / (1 - rate_)), 0);
  }

 private:
  [[nodiscard]] virtual Shape mask_shape(const Shape& input) const { return input; }

  double rate_;
};

class StochasticDepthModule : public DropoutModule {
 public:
  using DropoutModule::DropoutModule;

 private:
  [[nodiscard]] Shape mask_shape(const Shape& input) const override {
    return Shape(std::vector<std::int64_t>(input.rank(), 1)).with(0, input[0]);
  }
};

const bool registered = register_built_in<DropoutModule>("dropout") &&
                        register_built_in<StochasticDepthModule>("stochastic_depth");

}  // namespace

Dropout::Dropout(double rate, const LayerOptions& options, Location where)
    : Layer(DropoutModule(rate), options.name, where) {}

StochasticDepth::StochasticDepth(double rate, const LayerOptions& options, Location where)
    : Layer(StochasticDepthModule(rate), options.name, where) {}

}  // namespace lockstep
