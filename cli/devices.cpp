#include <fmt/core.h>

#include "commands.hpp"
#include "lockstep/strategy.hpp"

namespace lockstep::cli {

void run(const DevicesCommand& /*command*/) {
  for (auto [name, available, description] : find_strategies()) {
    // A second line, which says how to get what is missing, lines up with the first.
    if (const auto line_end = description.find("\n  "); line_end != std::string::npos) {
      description.insert(line_end + 1, 12, ' ');
    }
    fmt::print("{:<9}{:<5}{}\n", name, available ? "yes" : "no", description);
  }
}

}  // namespace lockstep::cli
