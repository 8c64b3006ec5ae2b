// From a strategy's name to its devices.
#include <algorithm>
#include <atomic>
#include <bit>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/mpi/mpi.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/crash_report.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/machine.hpp"
#include "core/unreachable.hpp"
#include "strategy/names.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

namespace xla = backend::xla;
using xla::Platform;

constexpr int most_threads = 1024;

/// Null where the job has one rank.
std::shared_ptr<backend::Cluster> cluster_of(const std::shared_ptr<backend::mpi::Job>& job) {
  job->warn_of_idle_cores();
  return job->size() > 1 ? job : nullptr;
}

std::unique_ptr<backend::Backend> open_xla(Strategy::State& state) {
  const std::string& name = state.name;
  const StrategyOptions& options = state.options;
  if (const auto count = count_in(name, "xla-cpu", 1))
    return xla::make_backend(Platform::cpu, *count, options);
  for (const auto& [kind, platform] : {std::pair{"gpu", Platform::gpu}, {"tpu", Platform::tpu}}) {
    if (is_target(name, kind)) return xla::make_target(platform, name, options);
    if (name == fmt::format("mpi:{}", kind)) {
      state.cluster = cluster_of(backend::mpi::join(platform == Platform::gpu));
      return xla::make_backend(platform, 0, options, state.cluster);
    }
    if (const auto count = count_in(name, kind, 0)) {
      auto backend = xla::make_backend(platform, *count, options);
      static std::atomic_flag has_warned;
      if (backend::mpi::launched_processes() > 1 && !has_warned.test_and_set()) {
        log_warning(
            "With the strategy {}, each of the launcher's processes trains alone. With mpi:{} they "
            "train one model.",
            name, kind);
      }
      return backend;
    }
  }
  unreachable();
}

void check_ranks_for_exact_mode(backend::Cluster& job, const std::string& instruction_set) {
  const std::vector<std::string> all = job.exchange(instruction_set);
  if (const auto other = std::ranges::adjacent_find(all, std::not_equal_to()); other != all.end()) {
    fail("exact mode needs one instruction set, and rank {} has {} where the next has {}.",
         other - all.begin(), other[0], other[1],
         Hint("Set LOCKSTEP_MAX_ISA to the oldest of them, on every rank."));
  }
  const auto ranks = static_cast<unsigned>(job.size());
  if (job.rank() != 0 || std::has_single_bit(ranks)) return;
  log_warning("Exact mode shares a batch among a power of two of ranks: here {} of the {}.",
              std::bit_floor(ranks), ranks);
}

void open_devices(Strategy::State& state) {
  const std::string& name = state.name;
  const StrategyOptions& options = state.options;
  const auto threads = [&](int cores) { return options.threads > 0 ? options.threads : cores; };
  if (const auto replicas = count_in(name, "cpu", 1)) {
    const int count = threads(available_cores());
    state.backend = backend::cpu::make_backend(
        {.threads = count,
         .precision = options.precision,
         .profile = options.profile,
         .devices = fmt::format("cpu:{}", *replicas),
         .transport = backend::cpu::make_local_transport(*replicas, count)});
  } else if (name == "mpi") {
    const auto job = backend::mpi::join();
    state.cluster = cluster_of(job);
    state.backend = backend::cpu::make_backend({.threads = threads(job->cores()),
                                                .precision = options.precision,
                                                .profile = options.profile,
                                                .devices = name,
                                                .transport = job});
    if (options.exact) check_ranks_for_exact_mode(*job, state.backend->traits().instruction_set);
  } else if (options.exact) {
    fail("\"{}\" cannot be exact: XLA chooses the order of its sums by the device and the shapes.",
         name,
         Hint("Use cpu, cpu:N or mpi. For equal reruns on one GPU, use {}.",
              OptionName("deterministic")));
  } else if (options.profile) {
    fail("only the CPU engine can be profiled, and not \"{}\".", name,
         Hint("Use cpu, cpu:N or mpi."));
  } else {
    state.backend = open_xla(state);
  }
}

/// An accelerator that is there but cannot be used is an error, here as everywhere.
std::string best_strategy(const StrategyOptions& options) {
  if (options.exact) return backend::mpi::was_launched() ? "mpi" : "cpu";
  std::string own = xla::has_hardware(Platform::tpu)   ? "tpu"
                    : xla::has_hardware(Platform::gpu) ? "gpu"
                                                       : "cpu";
  if (!backend::mpi::was_launched()) return own;
  const std::vector<std::string> all = backend::mpi::join(own == "gpu")->exchange(own);
  return own != "cpu" && std::ranges::count(all, own) == std::ssize(all) ? "mpi:" + own : "mpi";
}

}  // namespace

std::shared_ptr<Strategy::State> open_strategy(const std::string& name,
                                               const StrategyOptions& options) {
  check_strategy_name(name);
  if (options.threads < 0 || options.threads > most_threads) {
    fail("cannot run on {} threads.", options.threads,
         Hint("Use 1 to {}, or 0 for one on each core.", most_threads));
  }
  if (!(options.memory_fraction > 0 && options.memory_fraction <= 1)) {
    fail("cannot use {} of a GPU's memory.", options.memory_fraction,
         Hint("Give a fraction above 0, and at most 1."));
  }
  auto state = std::make_shared<Strategy::State>();
  state->name = name == "auto" ? best_strategy(options) : name;
  state->options = options;
  const Phase phase("opening the devices");
  open_devices(*state);
  state->traits = state->backend->traits();
  if (name == "auto" && (!state->cluster || state->cluster->rank() == 0)) {
    log_info("The strategy auto chose {}: {}", state->name, state->traits.description);
  }
  return state;
}

std::vector<StrategyStatus> find_strategies() {
  std::vector<StrategyStatus> found;
  for (const char* name : {"cpu", "mpi", "xla-cpu", "gpu", "tpu"}) {
    try {
      // MPI is started once, and a look at it must not spoil it for "mpi:gpu".
      if (std::string_view(name) == "mpi") backend::mpi::join(xla::has_hardware(Platform::gpu));
      found.push_back({name, true, open_strategy(name, {})->traits.description});
    } catch (const Error& error) {
      found.push_back({name, false, error.message()});
    }
  }
  return found;
}

}  // namespace lockstep
