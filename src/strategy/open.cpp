// From a strategy's name to its devices.
#include <charconv>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/mpi/mpi.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/crash_report.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/machine.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

namespace xla = backend::xla;
using xla::Platform;

constexpr int most_threads = 1024;
constexpr int most_replicas = 1024;

/// The N of "KIND:N", `usual` for plain "KIND", and nothing for another kind.
std::optional<int> count_in(std::string_view name, std::string_view kind, int usual) {
  if (name.substr(0, name.find(':')) != kind) return std::nullopt;
  if (name == kind) return usual;
  int count = 0;
  const auto [end, error] = std::from_chars(name.begin() + kind.size() + 1, name.end(), count);
  if (error != std::errc() || end != name.end() || count < 1 || count > most_replicas) {
    fail("the strategy \"{}\" needs a number of replicas from 1 to {}, as in \"{}:8\".", name,
         most_replicas, kind);
  }
  return count;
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
    if (job->size() > 1) state.cluster = job;
    state.backend = backend::cpu::make_backend({.threads = threads(job->cores()),
                                                .precision = options.precision,
                                                .profile = options.profile,
                                                .devices = name,
                                                .transport = job});
  } else if (options.profile) {
    fail("only the CPU engine can be profiled, and not \"{}\".", name,
         Hint("Use cpu, cpu:N or mpi."));
  } else if (const auto devices = count_in(name, "xla-cpu", 1)) {
    state.backend = xla::make_backend(Platform::cpu, *devices, options.precision);
  } else if (const auto gpus = count_in(name, "gpu", 0)) {
    state.backend = xla::make_backend(Platform::gpu, *gpus, options.precision);
  } else if (name.starts_with("tpu:v")) {
    state.backend = xla::make_tpu_target(name.substr(name.find('v')), options.precision);
  } else if (const auto cores = count_in(name, "tpu", 0)) {
    state.backend = xla::make_backend(Platform::tpu, *cores, options.precision);
  } else {
    fail("there is no strategy \"{}\".", name,
         Hint("Use cpu, cpu:N, mpi, xla-cpu:N, gpu, tpu or auto."));
  }
}

/// An accelerator that is there but cannot be used is an error, here as everywhere.
std::string best_strategy() {
  if (backend::mpi::was_launched()) return "mpi";
  if (xla::has_hardware(Platform::tpu)) return "tpu";
  return xla::has_hardware(Platform::gpu) ? "gpu" : "cpu";
}

}  // namespace

std::shared_ptr<Strategy::State> open_strategy(const std::string& name,
                                               const StrategyOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail("cannot run on {} threads.", options.threads,
         Hint("Use 1 to {}, or 0 for one on each core.", most_threads));
  }
  auto state = std::make_shared<Strategy::State>();
  state->name = name == "auto" ? best_strategy() : name;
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
      found.push_back({name, true, open_strategy(name, {})->traits.description});
    } catch (const Error& error) {
      found.push_back({name, false, error.message()});
    }
  }
  return found;
}

}  // namespace lockstep
