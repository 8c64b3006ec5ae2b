// Layers that make one value of a list.
#include "lockstep/layers.hpp"
#include "lockstep/ops.hpp"
#include "nn/built_in.hpp"
#include "nn/layers/for_recipe.hpp"
#include "nn/targets.hpp"

namespace lockstep {
namespace {

class MergeModule : public SavableModule {
 public:
  Tensors call_many(const Tensors& inputs) final {
    if (inputs.size() < 2)
      fail("it needs a list of two or more inputs, as in layer({}).",
           in_language("{a, b}", "[a, b]"));
    std::vector<Tensor> parts;
    for (const auto& [name, x] : inputs) {
      // With unequal ranks, broadcasting would line the batch axis up with another.
      if (!parts.empty() && parts[0].rank() != x.rank()) {
        fail("it cannot {} {} and {}.", kind(), graph::describe(parts[0]), graph::describe(x),
             Hint("Reshape one, so that both have as many axes."));
      }
      parts.push_back(cast(x, f32));
    }
    return {{only_output, merge(parts)}};
  }

 private:
  [[nodiscard]] virtual Tensor merge(const std::vector<Tensor>& parts) const = 0;
};

template <Tensor (*combine)(const Operand&, const Operand&)>
class FoldModule : public MergeModule {
  [[nodiscard]] Tensor merge(const std::vector<Tensor>& parts) const override {
    Tensor result = parts[0];
    for (std::size_t i = 1; i < parts.size(); ++i) result = combine(result, parts[i]);
    return result;
  }
};

struct AddModule : FoldModule<(operator+)> {};

struct MultiplyModule : FoldModule<(operator*)> {};

class ConcatenateModule : public MergeModule {
 public:
  explicit ConcatenateModule(int axis) : axis_(axis) {}
  explicit ConcatenateModule(LayerConfig& config)
      : axis_(config.take("axis", ConcatenateOptions().axis)) {}
  [[nodiscard]] LayerConfig config() const override { return {{"axis", axis_}}; }

 private:
  [[nodiscard]] Tensor merge(const std::vector<Tensor>& parts) const override {
    const int axis = resolve_axis(axis_, parts[0].shape());
    if (axis == 0) {
      fail("axis {} of {} is the batch.", axis_, graph::describe(parts[0]),
           Hint("Choose one of an example's own axes, from 1 on."));
    }
    return concatenate(parts, axis);
  }

  int axis_;
};

/// Its output is of the kind of its inputs: logits, a sigmoid's result, or quantities.
class MeanPredictionModule : public MergeModule {
 public:
  explicit MeanPredictionModule(Task task) : task_(task) {}
  explicit MeanPredictionModule(LayerConfig& config)
      : task_(tasks()[config.take<std::string>("task")]) {}
  [[nodiscard]] LayerConfig config() const override { return {{"task", name_of(task_)}}; }

 private:
  [[nodiscard]] Tensor merge(const std::vector<Tensor>& parts) const override {
    const auto prediction = [&](const Tensor& output) {
      return task_ == Task::classify ? probabilities_of(output) : output;
    };
    Tensor total = prediction(parts[0]);
    for (std::size_t i = 1; i < parts.size(); ++i) total = total + prediction(parts[i]);
    return output_for(task_, total / parts.size());
  }

  Task task_;
};

const bool registered = register_built_in<MeanPredictionModule>("mean_prediction") &&
                        register_built_in<AddModule>("add") &&
                        register_built_in<MultiplyModule>("multiply") &&
                        register_built_in<ConcatenateModule>("concatenate");

}  // namespace

Layer mean_prediction(Task task, const std::string& name) {
  return {MeanPredictionModule(task), name};
}

Add::Add(const LayerOptions& options, Location where) : Layer(AddModule(), options.name, where) {}

Multiply::Multiply(const LayerOptions& options, Location where)
    : Layer(MultiplyModule(), options.name, where) {}

Concatenate::Concatenate(const ConcatenateOptions& options, Location where)
    : Layer(ConcatenateModule(options.axis), options.name, where) {}

}  // namespace lockstep
