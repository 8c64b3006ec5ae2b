// Lockstep's side of what bench/training.py times and `lockstep bench` does not: predictions, a
// tiny network, and layers of a user's own. It takes the arguments of bench/peers/pytorch_step.py.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>

#include "lockstep/lockstep.hpp"
#include "peak_memory.hpp"

namespace ls = lockstep;

namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t image_classes = 104;

/// GroupNorm and then Mish, as someone would write them from the papers.
class NormAndActivation : public ls::Module {
 public:
  ls::Tensor call(const ls::Tensor& x) override {
    constexpr std::int64_t groups = 8;
    const std::int64_t channels = x.shape()[3];
    const ls::Tensor grouped = ls::reshape(x, {x.shape()[0], -1, groups, channels / groups});
    const ls::Tensor centred = grouped - ls::mean(grouped, {1, 3}, ls::keep_dims);
    const ls::Tensor spread = ls::mean(centred * centred, {1, 3}, ls::keep_dims);
    const ls::Tensor y = ls::reshape(centred / ls::sqrt(spread + 1e-5), x.shape()) *
                             weight("scale", {channels}, ls::ones()) +
                         weight("offset", {channels}, ls::zeros());
    return y * ls::tanh(ls::log1p(ls::exp(y)));
  }
};

ls::Model make_model(const std::string& name, std::int64_t size) {
  if (name == "mlp") {
    return ls::Sequential(ls::input("x", {4}),
                          {ls::Dense(32, {.activation = "relu"}), ls::Dense(3)});
  }
  std::vector<ls::Layer> layers;
  if (name == "user-written") {
    layers.push_back(ls::Rescaling(1.0 / 255));
    for (const std::int64_t width : {32, 64, 128, 256}) {
      for (const std::int64_t stride : {2, 1}) {
        layers.push_back(ls::Conv2D(width, 3, {.stride = stride, .padding = 1, .use_bias = false}));
        layers.emplace_back(NormAndActivation());
      }
    }
  } else {
    layers.push_back(ls::models::backbone(name, {.weights = "none"}));
  }
  layers.push_back(ls::GlobalAveragePool2D());
  layers.push_back(ls::Dense(image_classes));
  return ls::Sequential(ls::input("x", {size, size, 3}, ls::u8), layers);
}

ls::Array random_array(ls::DType dtype, const ls::Shape& shape, int limit) {
  ls::Random random(0);
  ls::Array values(ls::i32, shape);
  for (auto& value : values.mutable_values<std::int32_t>()) value = random.below(limit);
  return values.cast(dtype);
}

}  // namespace

int main(int argc, char** argv) {
  std::map<std::string, std::string> options;
  for (const std::string word : std::span(argv, argc).subspan(1)) {
    options[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  const std::int64_t size = std::stoll(options.at("--size"));
  const std::int64_t batch = std::stoll(options.at("--batch"));
  const std::int64_t steps = std::stoll(options.at("--steps"));
  const bool is_table = options.at("--model") == "mlp";
  const bool in_bf16 = options["--precision"] == "bf16";
  const ls::Strategy strategy(
      "cpu", {.precision = in_bf16 ? ls::MatrixPrecision::bf16 : ls::MatrixPrecision::f32});
  const ls::Scope scope = strategy.scope();
  const ls::Model model = make_model(options.at("--model"), size);
  const std::int64_t batches = std::min<std::int64_t>(steps + 1, 100);
  const std::int64_t rows = options.contains("--predict") ? batch : batch * batches;
  const ls::Array x = is_table ? random_array(ls::f32, {rows, 4}, 4)
                               : random_array(ls::u8, {rows, size, size, 3}, 256);

  std::vector<double> seconds;
  Clock::time_point last = Clock::now();
  const auto lap = [&] {
    const Clock::time_point before = std::exchange(last, Clock::now());
    seconds.push_back(std::chrono::duration<double>(last - before).count());
  };
  if (options.contains("--predict")) {
    for (std::int64_t step = 0; step <= steps; ++step, lap()) {
      (void)model.predict(x, {.batch_size = batch});
    }
  } else {
    model.compile({.loss = ls::CrossEntropy(), .metrics = {ls::Accuracy()}});
    model.fit(x, random_array(ls::i32, {rows}, is_table ? 3 : image_classes),
              {.epochs = static_cast<int>((steps + batches) / batches),
               .batch_size = batch,
               .callbacks = {{.after_step = [&](const ls::FitProgress&) { lap(); }}},
               .verbose = false});
  }
  seconds.resize(steps + 1);
  std::sort(seconds.begin() + 1, seconds.end());
  std::printf("{\"step_ms\": %.5f, \"peak_rss_mb\": %.1f}\n",
              500 * (seconds[(steps + 1) / 2] + seconds[steps / 2 + 1]), peak_rss_mb());
}
