#pragma once

// lockstep._native: the library's calls with positional arguments and no defaults, for the
// package's own use. The package gives them Keras's names and docs.

#include "casters.hpp"
#include "core/fail.hpp"
#include "core/handles.hpp"
#include "lockstep/lockstep.hpp"

namespace lockstep::python {

using nb::literals::operator""_a;

/// A function of the library's own, which Python passes on without calling it.
template <class Function>
struct Opaque {
  Function function;
};

void bind_ops(nb::module_& module);
void bind_strategy(nb::module_& module);
void bind_layers(nb::module_& module);
void bind_learning(nb::module_& module);
void bind_data(nb::module_& module);
void bind_images(nb::module_& module);
void bind_model(nb::module_& module);
void bind_retrieval(nb::module_& module);
void bind_tune(nb::module_& module);
void bind_recipes(nb::module_& module);

}  // namespace lockstep::python
