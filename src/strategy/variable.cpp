#include "lockstep/ops.hpp"
#include "strategy/step_trace.hpp"

namespace lockstep {
namespace {

Array seed_words(std::uint64_t seed) {
  return {{2}, {static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)}};
}

void require_outside_step(const Variable& variable, std::string_view call,
                          std::string_view instead) {
  const StepTrace* trace = StepTrace::active();
  if (trace == nullptr || !trace->uses(variable)) return;
  fail(ErrorKind::invalid_state,
       "{} on \"{}\" would happen once, while the step is traced, and not when it runs.", call,
       variable.name(), Hint("Inside a step, use {}.", instead));
}

}  // namespace

bool share_devices(const Strategy& a, const Strategy& b) {
  return &state_of(a) == &state_of(b) ||
         state_of(a).backend->devices() == state_of(b).backend->devices();
}

void Variable::State::settle_on(const Strategy& strategy) {
  if (!home || follows) return move_to(strategy);
  if (!share_devices(*home, strategy)) {
    fail(ErrorKind::invalid_state,
         "the variable \"{}\" lives on the strategy \"{}\", but is used on \"{}\".", name,
         home->name(), strategy.name(),
         Hint("Move it there with model.move_to(strategy), or variable.move_to(strategy)."));
  }
}

void Variable::State::move_to(const Strategy& strategy) {
  if (home && &state_of(*home) == &state_of(strategy)) return;
  if (on_device) home->wait();
  if (on_device && !share_devices(*home, strategy)) set_value(value());
  home = strategy;
}

backend::Buffer& Variable::State::buffer() {
  if (!on_device) {
    on_device = state_of(*home).backend->upload(value());
    on_host.reset();
  }
  return *on_device;
}

Array Variable::State::value() {
  if (!initialized()) set_value(initializer(random));
  if (!on_device) return *on_host;
  home->wait();
  return on_device->download();
}

void Variable::State::set_value(Array value) {
  if (type_of(value) != type) {
    fail("the variable \"{}\" is {}, but was given {}.", name, to_string(type),
         to_string(type_of(value)));
  }
  on_host = std::move(value);
  on_device.reset();
  initializer = nullptr;
}

Variable make_variable(std::string name, Type type, std::function<Array(Random&)> initializer,
                       VariableOptions options) {
  require_user_dtype("a variable", type.dtype);
  if (traits_of(type.dtype).is_host_only || type.shape.elements() == 0) {
    fail(ErrorKind::wrong_type, "the variable \"{}\" cannot be {}.", name, to_string(type),
         Hint("It needs elements, of f32, i32, u32, u8 or boolean."));
  }
  auto state = std::make_shared<Variable::State>();
  state->name = std::move(name);
  state->trainable.set(options.trainable && is_float(type.dtype));
  state->type = std::move(type);
  state->initializer = std::move(initializer);
  state->home = strategy_in_scope();
  return handle_to<Variable>(std::move(state));
}

Variable make_follower(std::string name, Type type) {
  auto zeros = [type](Random&) { return Array(type.dtype, type.shape); };
  Variable variable =
      make_variable(std::move(name), std::move(type), std::move(zeros), {.trainable = false});
  state_of(variable).follows = true;
  return variable;
}

Variable make_follower(std::string name, const Array& initial) {
  Variable variable = make_follower(std::move(name), type_of(initial));
  state_of(variable).set_value(initial);
  return variable;
}

Variable::Variable(std::string name, const Array& initial, VariableOptions options,
                   Location where) {
  const CallSite site(where);
  *this = make_variable(std::move(name), type_of(initial), nullptr, options);
  state_->set_value(initial);
}

const std::string& Variable::name() const { return state_->name; }
DType Variable::dtype() const { return state_->type.dtype; }
const Shape& Variable::shape() const { return state_->type.shape; }
bool Variable::trainable() const { return state_->trainable.get(); }

void Variable::set_trainable(bool trainable) const {
  state_->trainable.set(trainable && is_float(dtype()));
}

Tensor Variable::read(Location where) const {
  const CallSite site(where);
  if (StepTrace::active() == nullptr) {
    fail(ErrorKind::invalid_state, "the variable \"{}\" was used as a tensor outside a step.",
         name(),
         Hint("Use value() for its numbers, or put the computation in strategy.function(...)."));
  }
  return StepTrace::current().read(*this);
}

void Variable::assign(const Operand& value) const {
  const CallSite site(value.where);
  if (StepTrace::active() == nullptr) {
    fail(ErrorKind::invalid_state, "assign on \"{}\" works only inside a step.", name(),
         Hint("Outside one, use set_value."));
  }
  StepTrace::current().assign(*this,
                              value.number ? full(shape(), *value.number, dtype()) : value.tensor);
}

Array Variable::value(Location where) const {
  const CallSite site(where);
  require_outside_step(*this, "value()", "the variable itself, or read()");
  return state_->value();
}

void Variable::set_value(const Array& value, Location where) const {
  const CallSite site(where);
  require_outside_step(*this, "set_value()", "assign()");
  state_->set_value(value);
}

void Variable::move_to(const Strategy& strategy, Location where) const {
  const CallSite site(where);
  require_outside_step(*this, "move_to()", "variables that live on the step's strategy");
  state_->move_to(strategy);
}

RandomStream::RandomStream(std::uint64_t seed)
    : seed_(make_follower("random/seed", seed_words(seed))),
      uses_(make_follower("random/uses", Array::scalar(0U))) {}

Tensor RandomStream::next_key(Location where) const {
  const CallSite site(where);
  Tensor key = fork_key(seed_, uses_);
  uses_.assign(uses_ + 1);
  return key;
}

void RandomStream::reset(std::uint64_t seed, Location where) const {
  seed_.set_value(seed_words(seed), where);
  uses_.set_value(Array::scalar(0U), where);
}

}  // namespace lockstep
