// From a strategy's name to its devices.
#include <charconv>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/mpi/mpi.hpp"
#include "core/fail.hpp"
#include "core/machine.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

constexpr int most_threads = 1024;
constexpr int most_replicas = 1024;

/// The N of "KIND:N", 1 for plain "KIND", and nothing for another kind.
std::optional<int> count_in(std::string_view name, std::string_view kind) {
  if (name.substr(0, name.find(':')) != kind) return std::nullopt;
  if (name == kind) return 1;
  int count = 0;
  const auto [end, error] = std::from_chars(name.begin() + kind.size() + 1, name.end(), count);
  if (error != std::errc() || end != name.end() || count < 1 || count > most_replicas) {
    fail("the strategy \"{}\" needs a number of replicas from 1 to {}, as in \"{}:8\".", name,
         most_replicas, kind);
  }
  return count;
}

}  // namespace

std::shared_ptr<Strategy::State> open_strategy(const std::string& name,
                                               const StrategyOptions& options) {
  if (options.threads < 0 || options.threads > most_threads) {
    fail("cannot run on {} threads.\n  Use 1 to {}, or 0 for one on each core.", options.threads,
         most_threads);
  }
  const auto threads = [&](int cores) { return options.threads > 0 ? options.threads : cores; };
  auto state = std::make_shared<Strategy::State>();
  state->name = name;
  state->options = options;
  if (const auto replicas = count_in(name, "cpu")) {
    state->backend =
        backend::cpu::make_backend({.threads = threads(available_cores()),
                                    .devices = fmt::format("cpu:{}", *replicas),
                                    .transport = backend::cpu::make_local_transport(*replicas)});
  } else if (name == "mpi") {
    const auto job = backend::mpi::join();
    if (job->size() > 1) state->cluster = job;
    state->backend = backend::cpu::make_backend(
        {.threads = threads(job->cores()), .devices = name, .transport = job});
  } else {
    fail("there is no strategy \"{}\".\n  Use \"cpu\", \"cpu:N\" or \"mpi\".", name);
  }
  return state;
}

}  // namespace lockstep
