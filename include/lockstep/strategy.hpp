#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

namespace data {
class Batch;
}

/// The body of a step, written for the whole batch as if there were one device.
using StepBody = std::function<Tensors(const Tensors& inputs)>;

/// What a step needs, as its compiled program tells.
struct Footprint {
  /// Variables, inputs and everything in between.
  std::int64_t bytes_per_device = 0;
  /// The memory that a device has, or 0 if that is not known.
  std::int64_t capacity_bytes = 0;
  /// How often replicas exchange values in a step, and the size of those values.
  std::int64_t collectives = 0;
  std::int64_t collective_bytes = 0;

  /// True also where the memory is not known.
  [[nodiscard]] bool fits() const {
    return capacity_bytes == 0 || bytes_per_device <= capacity_bytes;
  }
};

/// A step. Its body is traced and compiled at the first call, and again only for inputs of other
/// shapes or when something has been frozen or unfrozen. So C++ values that it captures are
/// constants: what changes between calls must be an input or a Variable.
class Function {
 public:
  /// Runs the step, and returns its results for the whole batch. `i64` inputs arrive as `i32`, and
  /// `bytes` inputs are left out. Under MPI every rank makes the same call: with the same arrays,
  /// or with the same batch, of which it decodes only its own rows.
  ///
  /// On XLA this returns once the step has been started, and reading a result waits for it. A
  /// failed `check` is thrown by that read, by a read of a variable, or by a call at most two steps
  /// later.
  Arrays operator()(const Arrays& inputs = {}, Location where = Location::current()) const;
  Arrays operator()(const data::Batch& batch, Location where = Location::current()) const;

  /// Traces and compiles the step for inputs like these, and does not run it.
  [[nodiscard]] Footprint check(const Arrays& inputs, Location where = Location::current()) const;

  /// How often the body has been traced.
  [[nodiscard]] int traces() const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Function(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// The type that convolutions and matrix products multiply in, and that the images and sequences
/// between them are stored in. Weights, sums, losses and statistics are `f32` either way, and
/// integers stay integers. `automatic` is `bf16` on devices that have instructions for it, and else
/// `f32`. `tf32` stores everything as `f32`, and lets a GPU multiply with 11 bits of each number;
/// on a device that cannot, it is `f32`.
enum class MatrixPrecision : std::uint8_t { f32, bf16, automatic, tf32 };

/// For `Strategy`.
struct StrategyOptions {
  /// Compute threads of the CPU engine; 0 is one for each core that the process may use.
  int threads = 0;
  /// A CPU without bf16 instructions gives the same roundings and saves the same memory, and is
  /// slower than in `f32`.
  MatrixPrecision precision = MatrixPrecision::f32;
  /// Makes a step that returns or stores NaN fail, naming the first op on the way there that gave
  /// one. It looks at every value, so steps are several times slower.
  bool debug_nans = false;
  /// Makes the CPU engine time each kernel, for `Strategy::profile`.
  bool profile = false;
  /// Makes a GPU give the same bits whenever a step is repeated, at some cost in speed. Other
  /// devices always do.
  bool deterministic = false;
  /// The GPUs that may be used, by CUDA's numbers; empty is all of them.
  std::vector<std::int64_t> visible_devices{};
  /// The most of each GPU's memory that may be used.
  double memory_fraction = 0.75;
  /// Whether all of that is taken at the start. Taking it as needed leaves room for other programs,
  /// and may leave it in pieces too small for a large step.
  bool preallocate = true;
  /// Makes the CPU engine give the same bits on any number of threads, replicas and ranks, at some
  /// cost in speed. XLA's strategies refuse it.
  bool exact = false;
};

/// The totals of one layer's kernels of one kind.
struct ProfileRow {
  /// Empty for a loss, a metric or an optimizer.
  std::string layer{};
  /// The kernel's kind, whether it belongs to the backward pass, and its time.
  std::string op{};
  bool backward = false;
  double seconds = 0;
  /// A convolution counts as the direct sum would, whatever its algorithm.
  double flops = 0;
  /// What was read and written, each value once.
  double bytes = 0;
};

class Scope;

/// Where variables live and steps run. A copy is another handle to the same strategy.
class Strategy {
 public:
  /// `name` is one of these. Devices that are not there are an error.
  ///   "cpu", "cpu:N"  the CPU engine, with N replicas in this process
  ///   "mpi"           the CPU engine, with a replica on each rank
  ///   "gpu", "tpu"    all of this machine's, through XLA; with ":N", the first N
  ///   "mpi:gpu", "mpi:tpu"  those of all ranks together
  ///   "xla-cpu:N"     XLA on the CPU: slow, but what an accelerator would run
  ///   "auto"          the best that there is, which it prints
  ///   "tpu:v5e-8"     a TPU that need not be there, for `check` alone
  ///   "gpu:h100-8"    such GPUs: h100, a100 or t4, with or without their number
  explicit Strategy(const std::string& name = "cpu", StrategyOptions options = {},
                    Location where = Location::current());

  /// For "auto", what it chose.
  [[nodiscard]] const std::string& name() const;
  /// Over all processes.
  [[nodiscard]] int replicas() const;
  /// What it computes in, which is never `automatic`.
  [[nodiscard]] MatrixPrecision precision() const;
  /// Whether it was made with the option `exact`.
  [[nodiscard]] bool is_exact() const;
  /// True in one process alone: the one that should print, and write files of your own.
  [[nodiscard]] bool is_chief() const;

  /// While the result lives, variables and models made on this thread live on this strategy.
  [[nodiscard]] Scope scope() const;
  /// Makes a step that runs on this strategy. Nothing is traced until it is called.
  [[nodiscard]] Function function(StepBody body) const;
  /// Waits for the steps that have been started, and throws if one of them failed.
  void wait(Location where = Location::current()) const;
  /// Where the time of all its steps went, the slowest first. It needs the option `profile`.
  [[nodiscard]] std::vector<ProfileRow> profile() const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  std::shared_ptr<State> state_;
};

/// See `Strategy::scope`. Scopes nest, and the innermost counts.
class Scope {
 public:
  explicit Scope(Strategy strategy);
  ~Scope();
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;

  /// The one that it was made from.
  [[nodiscard]] const Strategy& strategy() const { return strategy_; }

 private:
  Strategy strategy_;
};

/// A row of `find_strategies`.
struct StrategyStatus {
  std::string name;
  bool available = false;
  /// Its devices, or else what is missing and how to get it.
  std::string description;
};

/// What each kind of strategy finds on this machine.
std::vector<StrategyStatus> find_strategies();

/// Traces `body` and runs it once, for a look: on the strategy in scope, or else on the CPU.
Arrays eval(const StepBody& body, const Arrays& inputs = {}, Location where = Location::current());
Array eval(const std::function<Tensor(const Tensor&)>& body, const Array& input,
           Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
