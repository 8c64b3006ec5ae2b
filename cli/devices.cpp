#include <fmt/core.h>

#include "commands.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::cli {

void add_devices(CLI::App& parent) {
  parent.add_subcommand("devices", "List what each strategy finds here")->callback([] {
    for (const StrategyStatus& status : find_strategies()) {
      // Each further line of a description is indented to its column.
      fmt::print(
          "{:<9}{:<5}{}\n", status.name, status.available ? "yes" : "no",
          CLI::detail::find_and_replace(status.description, "\n", "\n" + std::string(12, ' ')));
    }
  });
}

}  // namespace lockstep::cli
