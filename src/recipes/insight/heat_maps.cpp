// A convolutional network's map is its last feature map times the score's gradient, summed over the
// channels. Behind an average pooling that is Grad-CAM (Selvaraju et al. 2017, arXiv:1610.02391).
// A class token reads its patches through attention, so there the attention weights times their
// gradients are carried back through the blocks (Chefer et al. 2021, arXiv:2103.15679).
#include "recipes/insight/heat_maps.hpp"

#include "graph/autodiff.hpp"
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"
#include "nn/targets.hpp"
#include "recipes/architectures.hpp"
#include "recipes/insight/bottlenecks.hpp"

namespace lockstep::recipes {
namespace {

/// On a coarser grid, every cell sees most of the image.
constexpr std::int64_t least_side = 4;

Tensor feature_map(const Tensor& images, const Tensor& output) {
  Tensor map;
  for (const auto& [value, feeds_product] : find_bottlenecks(images, {output})) {
    if (value.rank() != 4) continue;
    map = value;
    if (std::min(map.shape()[1], map.shape()[2]) >= least_side) break;
  }
  if (map.defined()) return map;
  fail(ErrorKind::usage, "a heat map needs one network, and this model joins several.",
       Hint("Explain one of them, such as the run's fold-1."));
}

/// The weights of the attention between the map's cells and the output, the last first. Each is
/// `[batch, heads, queries, keys]`, and a class token comes before the cells.
std::vector<Tensor> attention_after(const Tensor& map, const Tensor& output) {
  graph::Trace& trace = graph::Trace::current();
  const std::vector<graph::Id> between =
      graph::nodes_between(trace.graph, {trace.id_of(map)}, {trace.id_of(output)});
  std::vector<Tensor> found;
  for (const graph::Composite& each : trace.graph.composites) {
    const Tensor weights = trace.tensor(each.outputs[0]);
    if (each.name == "lockstep.softmax" && weights.rank() == 4 &&
        weights.shape()[3] == 1 + map.shape()[1] * map.shape()[2] &&
        std::ranges::binary_search(between, each.outputs[0])) {
      found.insert(found.begin(), weights);
    }
  }
  return found;
}

Tensor relevance_to_class_token(const Tensor& score, const std::vector<Tensor>& attention) {
  const Shape shape = {attention[0].shape()[0], 1, attention[0].shape()[3]};
  Tensor relevance = cast(iota(shape, 2) == 0, f32);
  const std::vector<Tensor> slopes = graph::backpropagate(score, attention);
  for (std::size_t i = 0; i < attention.size(); ++i) {
    if (!slopes[i].defined()) continue;
    const Tensor flow = mean(relu(attention[i] * slopes[i]), 1);
    relevance = relevance + matmul(slice(relevance, 2, 0, flow.shape()[1]), flow);
  }
  return slice(relevance, 2, 1, shape[2]);
}

}  // namespace

Tensors explained(const Model& model, const std::string& head, const Tensors& batch) {
  const Tensor output = model(batch, Mode::inference)[head];
  const Task task = task_of(model);
  const bool has_rivals = task == Task::classify && output.shape()[-1] > 1;
  const Tensor scores = task == Task::regress ? output
                        : has_rivals          ? logits_of(output)
                                              : binary_logits_of(output);
  const Tensor unit = batch.contains("unit")  ? batch["unit"]
                      : task == Task::regress ? cast(full({output.shape()[0]}, 0), i32)
                                              : argmax(scores, -1);
  const Tensor is_unit = one_hot(unit, scores.shape()[-1]);
  // What all classes' logits have in common decides nothing, and training leaves it to chance.
  const Tensor score = sum((has_rivals ? scores - mean(scores, -1, keep_dims) : scores) * is_unit);

  const Tensor map = feature_map(batch[model.input_names()[0]], scores);
  const std::vector<Tensor> attention = attention_after(map, scores);
  const Shape grid = {map.shape()[0], map.shape()[1], map.shape()[2]};
  const Tensor heat = attention.empty() ? relu(sum(map * gradient(score, map), -1))
                                        : reshape(relevance_to_class_token(score, attention), grid);
  const Tensor predicted = task == Task::regress ? output : probabilities_of(output);
  return {{"unit", unit},
          {"value", sum(predicted * is_unit, -1)},
          {"heat_map", heat / maximum(max(heat, {1, 2}, keep_dims), 1e-30)}};
}

Array with_heat_map(const Array& pixels, const Array& heat_map) {
  const Extent size = {pixels.shape()[0], pixels.shape()[1]};
  Array levels(u8, heat_map.shape());
  std::ranges::transform(
      heat_map.values(), levels.mutable_values<std::uint8_t>().begin(),
      [](float heat) { return heat > 0 ? static_cast<std::uint8_t>(255 * heat) : 0; });
  const Array smooth =
      image::convert(levels, {.size = size, .channels = 1, .fit = image::Fit::stretch});
  const Array grey = image::convert(pixels, {.channels = 1});
  Array result(u8, {size.height, size.width, 3});
  const std::span<std::uint8_t> out = result.mutable_values<std::uint8_t>();
  for (std::int64_t i = 0; i < grey.elements(); ++i) {
    // From blue through red to yellow, so that brightness alone tells the heat too.
    const double heat = smooth.at(i) / 255;
    const std::array colour = {std::min(2 * heat, 1.0), std::max(2 * heat - 1, 0.0),
                               std::max(0.4 - heat, 0.0)};
    for (int channel = 0; channel < 3; ++channel) {
      out[3 * i + channel] =
          static_cast<std::uint8_t>(0.45 * grey.at(i) + 0.55 * 255 * colour[channel]);
    }
  }
  return result;
}

}  // namespace lockstep::recipes
