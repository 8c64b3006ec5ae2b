// Outputs for many examples, and named classes for one image.
#include <algorithm>

#include "lockstep/ops.hpp"
#include "nn/targets.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"

namespace lockstep {
namespace {

std::int64_t class_count(const Model& model, const std::string& output) {
  const Type& type = model.state().outputs[output];
  if (type.shape.rank() != 2) {
    fail("the output \"{}\" has no classes: it is not [batch, classes].", output);
  }
  return type.shape[1];
}

}  // namespace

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
  const auto body = [model = Layer(*this),
                     as_probabilities = options.probabilities](Tensors batch) {
    batch.erase(row_weights);
    Tensors outputs;
    for (const auto& [name, output] : model(batch, Mode::inference)) {
      outputs.set(name, as_probabilities ? softmax(logits_of(output)) : output);
    }
    return outputs;
  };
  auto& step = options.probabilities ? model_->probabilities_step : model_->predict_step;
  return run_padded(step_of(*this, step, body),
                    as_batches(*this, examples, options.batch_size, Mode::inference), options.keep);
}

Array Model::predict(const Array& x, const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const std::string output = resolve_output(*this, {});
  Examples examples;
  examples.x = x;
  return predict(examples, options)[output];
}

image::Format Model::image_format(Location where) const {
  const CallSite site(where);
  const Named<Type>& inputs = network_of(*this)->inputs;
  const Shape& shape = inputs.begin()->second.shape;
  if (inputs.size() != 1 || shape.rank() != 3 || (shape[2] != 1 && shape[2] != 3)) {
    fail("this needs a model whose one input is an image: [height, width, 1 or 3].");
  }
  return {{shape[0], shape[1]}, static_cast<int>(shape[2]), model_->image_fit};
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
