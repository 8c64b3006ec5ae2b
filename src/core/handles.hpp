#pragma once

#include <memory>

#include "lockstep/error.hpp"

// The public classes are handles to a State that users cannot reach. The library reaches it here.
namespace lockstep {

struct detail::Access {
  static auto& state(const auto& handle) { return *handle.state_; }
  static auto& model_state(const auto& model) { return *model.model_; }
  static auto& function(const auto& loss) { return loss.function_; }
  /// See `borrowed_array`.
  template <class Array>
  static Array array(auto dtype, const auto& shape, auto memory) {
    Array result;
    result.dtype_ = dtype;
    result.shape_ = shape;
    result.elements_ = shape.elements();
    result.data_ = std::move(memory);
    return result;
  }
  template <class Handle>
  static Handle handle(auto state) {
    return Handle(std::move(state));
  }
};

/// A Model's is that of its Layer.
template <class Handle>
auto& state_of(const Handle& handle) {
  return detail::Access::state(handle);
}

template <class Handle, class State>
Handle handle_to(std::shared_ptr<State> state) {
  return detail::Access::handle<Handle>(std::move(state));
}

}  // namespace lockstep
