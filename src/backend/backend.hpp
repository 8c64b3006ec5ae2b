#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "graph/graph.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::backend {

/// A variable's value on a back end's devices.
class Buffer {
 public:
  virtual ~Buffer() = default;
  [[nodiscard]] virtual Array download() const = 0;
};

/// A compiled graph. Back ends with equal `Backend::signature` can run each other's programs.
class Program {
 public:
  virtual ~Program() = default;
  /// The memory that a run takes on each device, with its inputs and variables.
  [[nodiscard]] virtual std::int64_t bytes_per_device() const = 0;
};

struct Traits {
  /// For people: "8 x TPU v5 lite, through XLA".
  std::string description;
  /// The memory of one device, or 0 if that is not known.
  std::int64_t device_bytes = 0;
  bool uses_host_memory = false;
  MatrixPrecision precision = MatrixPrecision::f32;
  /// How many steps may be unfinished when `run` returns. Their outputs wait when they are read.
  int steps_ahead = 0;
  /// Of the CPU engine, as `LOCKSTEP_MAX_ISA` names it.
  std::string instruction_set{};
};

/// Devices that hold buffers and run graphs. tests/conformance checks every implementation.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Names the devices. Back ends with the same devices can use each other's buffers.
  [[nodiscard]] virtual std::string devices() const = 0;
  /// Names the devices and every setting that `compile` depends on.
  [[nodiscard]] virtual std::string signature() const = 0;

  /// Over all processes.
  [[nodiscard]] virtual int replicas() const = 0;
  [[nodiscard]] virtual Traits traits() const = 0;

  /// Puts a copy on each replica.
  virtual std::unique_ptr<Buffer> upload(const Array& value) = 0;
  /// Takes a simplified graph that has been split for this many replicas.
  virtual std::shared_ptr<Program> compile(const graph::Graph& graph) = 0;
  /// Returns the graph's outputs, and applies its updates to `variables` in place. An input with
  /// an axis holds the rows of this process's replicas, one after another. One that the graph does
  /// not read may be any array.
  virtual std::vector<Array> run(Program& program, std::span<const Array> inputs,
                                 std::span<Buffer* const> variables) = 0;
  /// Waits for unfinished steps.
  virtual void wait() {}
  [[nodiscard]] virtual std::vector<ProfileRow> profile() const { return {}; }
};

}  // namespace lockstep::backend
