#pragma once

#include <concepts>
#include <memory>
#include <optional>

#include "lockstep/array.hpp"

namespace lockstep::graph {
class Trace;
}

#pragma GCC visibility push(default)

namespace lockstep {

/// A value inside a step. It has a dtype and a shape but no numbers: those exist only while the
/// step runs. Return it from the step to see them; it is of no use once the step has been traced.
class Tensor {
 public:
  /// No value yet; something must be assigned before use.
  Tensor() = default;

  /// Both are known while the step is traced.
  [[nodiscard]] DType dtype() const;
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] int rank() const { return shape().rank(); }
  /// False for `Tensor()`.
  [[nodiscard]] bool defined() const { return trace_ != nullptr; }

 private:
  friend class graph::Trace;
  Tensor(std::shared_ptr<graph::Trace> trace, int id) : trace_(std::move(trace)), id_(id) {}

  std::shared_ptr<graph::Trace> trace_;
  int id_ = -1;
};

/// A step's inputs or results.
using Tensors = Named<Tensor>;

/// What an operator takes: a tensor, a variable, or a number, which gets the other side's dtype.
/// It carries the caller's line, for which an operator has no argument.
struct Operand {
  Operand(Tensor tensor, Location where = Location::current())
      : tensor(std::move(tensor)), where(where) {}
  template <class T>
    requires std::is_arithmetic_v<T>
  Operand(T number, Location where = Location::current())
      : number(static_cast<double>(number)), where(where) {}
  template <class T>
    requires requires(const T& variable) {
      { variable.read(Location{}) } -> std::same_as<Tensor>;
    }
  Operand(const T& variable, Location where = Location::current())
      : tensor(variable.read(where)), where(where) {}

  /// Undefined where it is a number.
  Tensor tensor;
  std::optional<double> number;
  Location where;
};

}  // namespace lockstep

#pragma GCC visibility pop
