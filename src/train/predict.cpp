// Outputs for many examples, and named classes for one image.
#include <algorithm>

#include "lockstep/ops.hpp"
#include "nn/targets.hpp"
#include "train/feeding.hpp"
#include "train/head.hpp"
#include "train/model_state.hpp"

namespace lockstep {
namespace {

std::int64_t class_count(const Model& model, const std::string& output) {
  const Type& type = state_of(model).outputs[output];
  if (type.shape.rank() != 2) {
    fail("the output \"{}\" has no classes: it is not [batch, classes].", output);
  }
  return type.shape[1];
}

/// Mirrors whatever is a batch of images.
Tensors mirrored(const Tensors& values, const std::vector<int>& axes) {
  Tensors result;
  for (auto [name, value] : values) {
    for (const int axis : axes) value = value.rank() == 4 ? reverse(value, axis) : value;
    result.set(name, value);
  }
  return result;
}

Tensors average_over_views(const Layer& model, const Tensors& batch, bool probabilities,
                           Flips flips) {
  std::vector<std::vector<int>> views = {{}};
  if (flips != Flips::none) views.push_back({2});
  if (flips == Flips::all) views.insert(views.end(), {{1}, {1, 2}});
  Tensors means;
  for (const std::vector<int>& axes : views) {
    Tensors outputs;
    for (const auto& [name, output] : model(mirrored(batch, axes), Mode::inference)) {
      outputs.set(name, probabilities ? probabilities_of(output) : output);
    }
    if (views.size() == 1) return outputs;
    for (const auto& [name, output] : mirrored(outputs, axes)) {
      const Tensor share = cast(output, f32) / views.size();
      means.set(name, means.contains(name) ? means[name] + share : share);
    }
  }
  return means;
}

Array average_of(const std::string& name, const std::vector<Arrays>& predictions) {
  Array result = predictions[0][name];
  std::vector<double> totals(result.dtype() == f32 ? result.elements() : 0);
  for (const Arrays& each : predictions) {
    const Array& value = each[name];
    if (type_of(value) != type_of(result)) {
      fail("\"{}\" is {} in one prediction and {} in another.", name, to_string(type_of(result)),
           to_string(type_of(value)),
           Hint("Average models with the same outputs, on the same examples."));
    }
    if (value.dtype() == f32) {
      std::ranges::transform(totals, value.values(), totals.begin(), std::plus());
    } else if (value != result) {
      fail("\"{}\" differs between the predictions.", name,
           Hint("Predict the same examples in one order."));
    }
  }
  if (totals.empty()) return result;
  std::ranges::transform(totals, result.mutable_values().begin(), [&](double total) {
    return static_cast<float>(total / static_cast<double>(predictions.size()));
  });
  return result;
}

}  // namespace

Arrays average_predictions(const std::vector<Arrays>& predictions, Location where) {
  const CallSite site(where);
  if (predictions.empty()) fail("there are no predictions to average.");
  for (const Arrays& each : predictions) {
    if (each.size() == predictions[0].size()) continue;
    fail("one prediction holds {}, and another {}.", quoted_list(predictions[0].names()),
         quoted_list(each.names()), Hint("Average models with the same outputs."));
  }
  Arrays result;
  for (const std::string& name : predictions[0].names()) {
    result.set(name, average_of(name, predictions));
  }
  return result;
}

const Function& predict_step(const Model& model, const PredictOptions& options) {
  const auto is_image = [](const auto& input) { return input.second.shape.rank() == 3; };
  if (options.flips != Flips::none && std::ranges::none_of(network_of(model)->inputs, is_image)) {
    fail("flips need an input of [height, width, channels], and the model has none.");
  }
  const auto body = [model = Layer(model), options](Tensors batch) {
    batch.erase(row_weights);
    return average_over_views(model, batch, options.probabilities, options.flips);
  };
  auto& step = model_state_of(model).predict_steps[{options.probabilities, options.flips}];
  return step_of(model, step, body);
}

Arrays Model::predict(const Examples& examples, const PredictOptions& options,
                      Location where) const {
  const CallSite site(where);
  std::vector<std::string> names = output_names();
  for (const std::string& name : options.keep) {
    if (std::ranges::find(names, name) != names.end()) {
      fail("cannot keep the feature \"{}\": the result has that name already.", name);
    }
    names.push_back(name);
  }
  return collect_padded(predict_step(*this, options),
                        as_batches(*this, examples, options.batch_size, Mode::inference),
                        {.keep = options.keep, .on_batch = model_->on_batch});
}

Array Model::predict(const Array& x, const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const std::string output = resolve_output(*this, {});
  const auto examples =
      handle_to<Examples>(std::make_shared<Examples::State>(Examples::State{.x = x}));
  return predict(examples, options)[output];
}

ConfusionMatrix::Counts Model::confusion_matrix(const Examples& examples, const std::string& output,
                                                const EvaluateOptions& options,
                                                Location where) const {
  const CallSite site(where);
  const std::string head = resolve_output(*this, output);
  const ConfusionMatrix matrix;
  const Function step = strategy().function([&](Tensors batch) -> Tensors {
    const Tensor weights = batch[row_weights];
    batch.erase(row_weights);
    const Tensor predicted = (*this)(batch, Mode::inference)[head];
    matrix.update(predicted, find_target(*this, head, batch), weights);
    return {};
  });
  run_padded(step, as_batches(*this, examples, options.batch_size, Mode::inference));
  return matrix.result();
}

std::optional<image::Format> first_image_format(const Model& model) {
  const Shape& shape = network_of(model)->inputs.begin()->second.shape;
  if (shape.rank() != 3 || (shape[2] != 1 && shape[2] != 3)) return std::nullopt;
  const Model::State& state = model_state_of(model);
  return image::Format{
      {shape[0], shape[1]}, static_cast<int>(shape[2]), state.image_fit, state.image_decoding};
}

image::Format Model::image_format(Location where) const {
  const CallSite site(where);
  const std::optional<image::Format> format = first_image_format(*this);
  if (!format || input_names().size() != 1) {
    fail("this needs a model whose one input is an image: [height, width, 1 or 3].");
  }
  return *format;
}

std::vector<Prediction> Model::classify(const Array& image, Location where) const {
  const CallSite site(where);
  const std::vector<std::string> labels = classes();
  const Array pixels = image::convert(image, image_format());
  const Array probabilities =
      predict(pixels.reshape(pixels.shape().batched(1)), {.probabilities = true});
  std::vector<Prediction> ranked;
  ranked.reserve(labels.size());
  for (const float probability : probabilities.values()) {
    ranked.push_back({labels[ranked.size()], probability});
  }
  std::ranges::sort(ranked, [](const Prediction& a, const Prediction& b) {
    return a.probability > b.probability;
  });
  return ranked;
}

void Model::set_classes(const std::vector<std::string>& names, const std::string& output,
                        Location where) const {
  const CallSite site(where);
  const std::string head = resolve_output(*this, output);
  if (std::ssize(names) != class_count(*this, head)) {
    fail("the output \"{}\" has {} classes, but {} names were given.", head,
         class_count(*this, head), names.size());
  }
  model_->classes.set(head, names);
}

std::vector<std::string> Model::classes(const std::string& output, Location where) const {
  const CallSite site(where);
  const std::string head = resolve_output(*this, output);
  if (const auto* names = model_->classes.find(head)) return *names;
  std::vector<std::string> numbers(class_count(*this, head));
  for (std::size_t i = 0; i < numbers.size(); ++i) numbers[i] = std::to_string(i);
  return numbers;
}

}  // namespace lockstep
