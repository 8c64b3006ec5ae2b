#include "nn/symbol.hpp"

#include <algorithm>

namespace lockstep {

DType Symbol::dtype() const { return state_->type.dtype; }

Shape Symbol::shape() const { return state_->type.shape.row(); }

Symbol input(const std::string& name, const Shape& shape, DType dtype, Location where) {
  const CallSite site(where);
  if (name.empty()) fail("an input needs the name of the feature that feeds it.");
  require_user_dtype("an input", dtype);
  if (dtype == bytes || std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) {
    fail("the input \"{}\" cannot be {}.", name, to_string(Type{dtype, shape}),
         Hint("Give the numeric dtype and the sizes of one example, without the batch axis."));
  }
  const Type type{dtype == i64 ? i32 : dtype, shape.batched(symbolic_batch)};
  return handle_to<Symbol>(std::make_shared<Symbol::State>(Symbol::State{type, name, nullptr}));
}

Named<Symbol> Layer::operator()(const Named<Symbol>& inputs, Mode mode, Location where) const {
  const CallSite site(where);
  Named<Type> types;
  for (const auto& [name, symbol] : inputs) types.set(name, state_of(symbol).type);
  const auto call =
      std::make_shared<SymbolCall>(SymbolCall{*this, inputs, mode, CallSite::current()});
  Named<Symbol> outputs;
  for (const auto& [name, type] : infer_outputs(*this, types, mode)) {
    outputs.set(
        name, handle_to<Symbol>(std::make_shared<Symbol::State>(Symbol::State{type, name, call})));
  }
  return outputs;
}

Symbol Layer::operator()(const Symbol& x, Mode mode, Location where) const {
  const CallSite site(where);
  return the_only_output((*this)(Named<Symbol>{{only_input, x}}, mode));
}

Symbol Layer::operator()(const std::vector<Symbol>& inputs, Mode mode, Location where) const {
  const CallSite site(where);
  return the_only_output((*this)(numbered(inputs), mode));
}

}  // namespace lockstep
