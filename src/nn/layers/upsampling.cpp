#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/keras_names.hpp"

namespace lockstep {
namespace {

class UpSamplingModule : public SavableModule {
 public:
  UpSamplingModule(Extent size, std::string interpolation)
      : size_(size), interpolation_(std::move(interpolation)) {}
  explicit UpSamplingModule(LayerConfig& config)
      : size_(config.take<Extent>("size", 2)),
        interpolation_(config.take("interpolation", UpSampling2DOptions().interpolation)) {}

  [[nodiscard]] LayerConfig config() const override {
    return {{"size", size_}, {"interpolation", interpolation_}};
  }

  void validate() const override {
    constexpr std::int64_t most = 1 << 16;
    if (std::min(size_.height, size_.width) < 1 || std::max(size_.height, size_.width) > most) {
      fail("its size must be from 1 to {}, but is {}x{}.", most, size_.height, size_.width);
    }
    (void)interpolation();
  }

  Tensor call(const Tensor& input) override {
    const Tensor x = float_images(input);
    return resize(x, {x.shape()[1] * size_.height, x.shape()[2] * size_.width}, {interpolation()});
  }

 private:
  [[nodiscard]] Interpolation interpolation() const {
    static const Named<Interpolation> all = {{"nearest", Interpolation::nearest},
                                             {"bilinear", Interpolation::bilinear},
                                             {"bicubic", Interpolation::bicubic}};
    return find_by_name("interpolation", interpolation_, all).second;
  }

  Extent size_;
  std::string interpolation_;
};

const bool registered = register_built_in<UpSamplingModule>("up_sampling2d");

}  // namespace

UpSampling2D::UpSampling2D(Extent size, const UpSampling2DOptions& options, Location where)
    : Layer(UpSamplingModule(size, options.interpolation), options.name, where) {}

}  // namespace lockstep
