// Runs a model's local branch over an image pyramid of fixed shapes.
#include <cmath>
#include <map>

#include "graph/check.hpp"
#include "lockstep/cosine.hpp"
#include "lockstep/delf.hpp"
#include "lockstep/ops.hpp"
#include "models/backbone.hpp"
#include "nn/require.hpp"
#include "retrieval/features.hpp"

namespace lockstep::retrieval {
namespace {

/// An image's width over its height is rounded to a power of this, from -3 to 3.
constexpr double proportion_step = 4.0 / 3;
constexpr int most_steps = 3;
constexpr double largest_scale = 16;

int proportion_of(const Array& pixels) {
  const double ratio = static_cast<double>(pixels.shape()[1]) / pixels.shape()[0];
  const auto steps = static_cast<int>(std::lround(std::log(ratio) / std::log(proportion_step)));
  return std::clamp(steps, -most_steps, most_steps);
}

/// About `side` squared, in whole cells of the feature map.
Extent canvas_for(int proportion, double side, std::int64_t stride) {
  const auto in_cells = [&](double pixels) {
    return stride * std::max<std::int64_t>(std::llround(pixels / stride), 2);
  };
  const double stretch = std::pow(proportion_step, proportion / 2.0);
  return {in_cells(side / stretch), in_cells(side * stretch)};
}

Layer only_backbone(const Model& model) {
  std::vector<Layer> found;
  for_each_layer(model, [&](const std::string&, const Layer& layer) {
    if (models::as_backbone(layer) != nullptr) found.push_back(layer);
  });
  if (found.size() != 1) {
    fail("local features need a model with one backbone, but this has {}.", found.size(),
         Hint("Use DELF, or a model on one backbone, such as a ResNet."));
  }
  return found[0];
}

Tensors local_maps(const Model& model, const Layer& backbone, const Tensor& images) {
  if (models::Delf::is(model)) {
    const models::DelfOutputs all = models::Delf(model).outputs(images);
    return {{"scores", all.attention}, {"descriptors", all.local_descriptors}};
  }
  const Tensor map = models::feature_maps(backbone, images).fine;
  return {{"scores", sqrt(sum(square(map), -1, keep_dims))}, {"descriptors", l2_normalize(map)}};
}

void validate(const ExtractorOptions& options) {
  if (options.scales.empty()) fail("local features need at least one scale.");
  for (const double scale : options.scales) {
    if (scale > 0 && scale <= largest_scale) continue;
    fail("a scale must be above 0 and at most {}, but is {}.", largest_scale, scale);
  }
  if (options.count < 1) fail("an image needs 1 feature or more, but got {}.", options.count);
  require_share("the largest overlap", options.max_overlap);
}

}  // namespace

struct Extractor::State {
  /// One scale's maps for a batch of images.
  struct Level {
    Extent canvas;
    Array scores;
    Array descriptors;
  };

  /// For images of one proportion, and no more of them than there are replicas.
  [[nodiscard]] std::vector<Level> pyramid(const std::vector<Array>& images) const {
    std::vector<Level> levels;
    for (std::size_t i = 0; i < steps.size(); ++i) {
      const Extent canvas =
          canvas_for(proportion_of(images[0]), side * options.scales[i], map.stride);
      std::vector<Array> rows;
      for (const Array& pixels : images) {
        const Array row = image::convert(pixels, {canvas, format.channels, image::Fit::stretch});
        rows.push_back(row.reshape(row.shape().batched(1)));
      }
      rows.resize(strategy.replicas(), rows[0]);
      const Arrays maps = steps[i]({{"image", concatenate(rows)}});
      levels.push_back({canvas, maps["scores"], maps["descriptors"]});
    }
    return levels;
  }

  /// Of one row of the levels, whose image had the shape `original`.
  [[nodiscard]] LocalFeatures features(const std::vector<Level>& levels, std::int64_t row,
                                       const Shape& original) const {
    const auto place = [&](std::int64_t cell, double zoom) {
      return (map.first_center + static_cast<double>(cell * map.stride) + 0.5) * zoom - 0.5;
    };
    std::vector<Candidate> candidates;
    for (const auto& [canvas, scores, descriptors] : levels) {
      const double across = static_cast<double>(original[1]) / canvas.width;
      const double down = static_cast<double>(original[0]) / canvas.height;
      const Shape& shape = descriptors.shape();
      std::int64_t cell = row * shape[1] * shape[2];
      for (std::int64_t y = 0; y < shape[1]; ++y) {
        for (std::int64_t x = 0; x < shape[2]; ++x, ++cell) {
          candidates.push_back({{place(x, across), place(y, down)},
                                map.stride * std::sqrt(across * down),
                                scores.values()[cell],
                                descriptors.values().subspan(cell * shape[3], shape[3])});
        }
      }
    }
    return strongest(std::move(candidates), options);
  }

  Strategy strategy;
  ExtractorOptions options;
  /// Of a square with the area of the model's input.
  double side;
  /// It keeps an image's own size.
  image::Format format;
  models::FineMap map;
  /// One for each scale, since a step keeps only so many traces.
  std::vector<Function> steps;
};

Extractor::Extractor(const Model& model, const ExtractorOptions& options, Location where) {
  const CallSite site(where);
  validate(options);
  const image::Format format = model.image_format();
  const Layer backbone = only_backbone(model);
  const StepBody body = [model, backbone](const Tensors& batch) {
    Tensors maps = local_maps(model, backbone, batch["image"]);
    check(ErrorKind::numerical, is_finite(maps["scores"]),
          "the model gives a local feature whose score is not finite.", {},
          Hint("Its weights are damaged: train again."));
    return maps;
  };
  std::vector<Function> steps;
  while (steps.size() < options.scales.size()) steps.push_back(model.strategy().function(body));
  state_ = std::make_shared<State>(
      State{model.strategy(), options, std::sqrt(format.size.height * format.size.width),
            image::Format{.channels = format.channels, .decoding = format.decoding},
            models::as_backbone(backbone)->fine_map(), std::move(steps)});
}

std::vector<LocalFeatures> Extractor::operator()(const std::vector<Array>& images,
                                                 Location where) const {
  const CallSite site(where);
  std::vector<Array> pixels;
  std::map<int, std::vector<std::size_t>> by_proportion;
  for (const Array& image : images) {
    pixels.push_back(image::convert(image, state_->format));
    by_proportion[proportion_of(pixels.back())].push_back(pixels.size() - 1);
  }
  const std::size_t replicas = state_->strategy.replicas();
  std::vector<LocalFeatures> all(images.size());
  for (const auto& [proportion, numbers] : by_proportion) {
    for (std::size_t first = 0; first < numbers.size(); first += replicas) {
      std::vector<Array> batch(std::min(replicas, numbers.size() - first));
      for (std::size_t i = 0; i < batch.size(); ++i) batch[i] = pixels[numbers[first + i]];
      const std::vector<State::Level> levels = state_->pyramid(batch);
      for (std::int64_t i = 0; i < std::ssize(batch); ++i) {
        all[numbers[first + i]] = state_->features(levels, i, batch[i].shape());
      }
    }
  }
  return all;
}

LocalFeatures Extractor::operator()(const Array& image, Location where) const {
  return (*this)(std::vector{image}, where)[0];
}

image::Decoding Extractor::decoding() const { return state_->format.decoding; }

Strategy Extractor::strategy() const { return state_->strategy; }

}  // namespace lockstep::retrieval
