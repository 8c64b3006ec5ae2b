// What happens while layers are being called: paths, modes, new weights and random keys.
#include <utility>

#include "core/threefry.hpp"
#include "lockstep/ops.hpp"
#include "nn/layer_state.hpp"

namespace lockstep {
namespace {

/// One layer's call, linked to that of the layer that called it.
struct Frame {
  Frame(Layer::State& layer, Frame* parent, std::string path, bool training)
      : layer(layer),
        parent(parent),
        root(parent != nullptr ? parent->root : *this),
        trace(StepTrace::current()),
        path(std::move(path)),
        training(training),
        outer(std::exchange(innermost, this)) {}
  ~Frame() { innermost = outer; }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;

  /// The innermost call in the active trace, or null.
  static Frame* active() {
    return innermost != nullptr && &innermost->trace == StepTrace::active() ? innermost : nullptr;
  }
  static Frame& current() {
    if (active() == nullptr) {
      fail(ErrorKind::invalid_state,
           "a module's weights, mode and keys exist only while a Layer is calling it.",
           Hint("Use them in call(), and wrap the module first: ls::Layer layer = MyModule();"));
    }
    return *innermost;
  }

  static inline thread_local Frame* innermost = nullptr;

  Layer::State& layer;
  Frame* parent;
  Frame& root;
  StepTrace& trace;
  std::string path;
  bool training;
  Frame* outer;
  /// In the root alone: this call's key, and how often each path has drawn from it.
  Tensor key;
  std::map<std::string, int> draws;
};

/// A layer called straight from a step is named by its place there, so that two get different
/// weights. It is a trace's count, and not the process's, so that a rerun names them alike.
std::string path_as_root(Layer::State& layer, bool lasting) {
  if (layer.root_path) return *layer.root_path;
  std::string path = !layer.name.empty()  ? layer.name
                     : layer.stem.empty() ? layer.kind
                                          : layer.stem;
  if (!lasting) return path;
  const int earlier = StepTrace::current().loose_layers[path]++;
  return *(layer.root_path = earlier == 0 ? path : fmt::format("{}_{}", path, earlier));
}

Tensors call_in_frame(const Layer& layer, const Tensors& inputs, Mode mode, bool lasting) {
  Layer::State& state = state_of(layer);
  Frame* const parent = Frame::active();
  for (const Frame* frame = parent; frame != nullptr; frame = frame->parent) {
    if (&frame->layer == &state) fail("a layer cannot call itself.");
  }
  const Frame frame(
      state, parent,
      parent != nullptr ? join_path(parent->path, parent->layer.adopt(layer))
                        : path_as_root(state, lasting),
      mode == Mode::inherit ? parent != nullptr && parent->training : mode == Mode::training);
  const ErrorSubject subject(frame.path.empty() ? "" : fmt::format("layer \"{}\"", frame.path));
  const StepTrace::InLayer in_layer(std::make_shared<const std::string>(frame.path));
  if (parent == nullptr) {
    std::erase_if(frame.trace.added_losses, [&](const StepTrace::AddedLoss& earlier) {
      return earlier.layers.back() == &state;
    });
  }
  Tensors outputs = state.module->call_many(inputs);
  state.called = true;
  state.outputs = {};
  for (const auto& [name, output] : outputs) state.outputs.set(name, graph::type_of(output));
  return outputs;
}

/// A layer made anew in each trace would start from new weights each time, and never learn.
void refuse_temporary_layer(const Frame& frame) {
  if (frame.layer.made_in.lock().get() != &frame.trace) return;
  bool seen_before = frame.trace.is_retrace && frame.parent == nullptr;
  for (const Frame* caller = frame.parent; caller != nullptr; caller = caller->parent) {
    const bool is_temporary = caller->layer.made_in.lock().get() == &frame.trace;
    if (!is_temporary) {
      seen_before = caller->layer.called;
      break;
    }
    seen_before = frame.trace.is_retrace;
  }
  if (!seen_before) return;
  fail(ErrorKind::invalid_state,
       "it is made anew each time that the step is traced, so its weights would be lost.",
       Hint("Make it once: as a member of your Module, or before the step."));
}

}  // namespace

Tensors call_layer(const Layer& layer, const Tensors& inputs, Mode mode) {
  return call_in_frame(layer, inputs, mode, true);
}

Named<Type> infer_outputs(const Layer& layer, const Named<Type>& inputs, Mode mode) {
  const auto trace = std::make_shared<StepTrace>();
  const StepTrace::Activation activation(*trace);
  Tensors tensors;
  for (const auto& [name, type] : inputs) tensors.set(name, trace->add_parameter(type));
  call_in_frame(layer, tensors, mode, false);
  return state_of(layer).outputs;
}

std::vector<Tensor> added_losses(const Layer& layer) {
  StepTrace& trace = StepTrace::current();
  std::vector<Tensor> found;
  for (const auto& [value, layers] : trace.added_losses) {
    if (std::ranges::count(layers, &state_of(layer)) > 0) found.push_back(trace.tensor(value));
  }
  return found;
}

bool is_in_a_layer() { return Frame::active() != nullptr; }

const Variable* existing_weight(const std::string& name) {
  const Weight* weight = Frame::current().layer.weights.find(name);
  return weight != nullptr ? &weight->variable : nullptr;
}

Tensor Module::call(const Tensor& /*x*/) {
  fail("its module overrides neither call nor call_many.");
}

Tensors Module::call_many(const Tensors& inputs) {
  if (inputs.size() != 1) {
    fail("it takes one input, but got {}.", quoted_list(inputs.names()),
         Hint("A module with several overrides call_many."));
  }
  return {{only_output, call(inputs.begin()->second)}};
}

Variable Module::weight(const std::string& name, const Shape& shape, const Initializer& initializer,
                        const WeightOptions& options, Location where) {
  const CallSite site(where);
  Frame& frame = Frame::current();
  if (const Variable* known = existing_weight(name)) {
    if (known->shape() != shape) {
      fail("its weight \"{}\" was made as {}, but this call needs {}.", name,
           to_string(known->shape()), to_string(shape),
           Hint("Use a separate layer for inputs of another shape."));
    }
    return *known;
  }
  refuse_temporary_layer(frame);
  if (!initializer) fail("its weight \"{}\" has no initializer.", name);
  const Initializer* other = frame.layer.initializers.find(name);
  Variable variable =
      make_variable(join_path(frame.path, name), {f32, shape},
                    [shape, first = other != nullptr ? *other : initializer](Random& random) {
                      return first(shape, random);
                    },
                    {.trainable = options.trainable && frame.layer.trainable.get()});
  state_of(variable).random = Random(frame.root.layer.seed).fork(variable.name());
  frame.layer.weights.set(name, {variable, options});
  return variable;
}

bool Module::training(Location where) {
  const CallSite site(where);
  return Frame::current().training;
}

bool Module::trainable(Location where) {
  const CallSite site(where);
  return Frame::current().layer.trainable.get();
}

void Module::add_loss(const Tensor& loss, Location where) {
  const CallSite site(where);
  graph::require_dtype("add_loss", loss, {f32});
  StepTrace& trace = Frame::current().trace;
  StepTrace::AddedLoss added{trace.id_of(loss), {}};
  for (const Frame* frame = &Frame::current(); frame != nullptr; frame = frame->parent) {
    added.layers.push_back(&frame->layer);
    frame->layer.adds_losses = true;
  }
  trace.added_losses.push_back(std::move(added));
}

Tensor Module::random_key(Location where) {
  const CallSite site(where);
  const Frame& frame = Frame::current();
  Frame& root = frame.root;
  if (!root.layer.random) root.layer.random.emplace(root.layer.seed);
  if (!root.key.defined()) root.key = root.layer.random->next_key();
  const std::uint64_t hash =
      stable_hash(fmt::format("{}#{}", frame.path, root.draws[frame.path]++));
  return fork_key(root.key, static_cast<std::uint32_t>(hash ^ (hash >> 32)));
}

Tensors Layer::operator()(const Tensors& inputs, Mode mode, Location where) const {
  const CallSite site(where);
  return call_layer(*this, inputs, mode);
}

Tensor Layer::operator()(const Tensor& x, Mode mode, Location where) const {
  const CallSite site(where);
  return the_only_output(call_layer(*this, {{only_input, x}}, mode));
}

Tensor Layer::operator()(const std::vector<Tensor>& inputs, Mode mode, Location where) const {
  const CallSite site(where);
  return the_only_output(call_layer(*this, numbered(inputs), mode));
}

}  // namespace lockstep
