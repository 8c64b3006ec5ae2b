#include "module.hpp"

NB_MODULE(_native, module) {
  using namespace lockstep::python;
  // Objects that are still alive when the interpreter ends are no leak of a user's.
  nb::set_leak_warnings(false);
  module.attr("version") = LOCKSTEP_VERSION;
  for (const auto bind :
       {bind_interpreter, bind_ops, bind_strategy, bind_layers, bind_learning, bind_data,
        bind_images, bind_model, bind_retrieval, bind_tune, bind_recipes}) {
    bind(module);
  }
}
