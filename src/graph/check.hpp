#pragma once

#include "core/fail.hpp"
#include "graph/trace.hpp"
#include "lockstep/ops.hpp"

namespace lockstep {

/// The public `check`, for the library's own use: its error has a kind, and a hint of its own.
inline void check(ErrorKind kind, const Operand& condition, const std::string& problem,
                  const Tensor& value, const Hint& hint) {
  check(condition, problem, value);
  graph::Check& added = graph::Trace::current().checks.back();
  added.kind = kind;
  added.details = {.hint = hint.text, .option = hint.option};
}

}  // namespace lockstep
