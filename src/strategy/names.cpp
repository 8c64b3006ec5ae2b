#include "strategy/names.hpp"

#include <cctype>
#include <charconv>

#include "core/fail.hpp"

namespace lockstep {

std::optional<int> count_in(std::string_view name, std::string_view kind, int usual) {
  constexpr int most_replicas = 1024;
  if (name.substr(0, name.find(':')) != kind) return std::nullopt;
  if (name == kind) return usual;
  int count = 0;
  const auto [end, error] = std::from_chars(name.begin() + kind.size() + 1, name.end(), count);
  if (error != std::errc() || end != name.end() || count < 1 || count > most_replicas) {
    fail(ErrorKind::usage,
         "the strategy \"{}\" needs a number of replicas from 1 to {}, as in \"{}:8\".", name,
         most_replicas, kind);
  }
  return count;
}

bool is_target(std::string_view name, std::string_view kind) {
  return name.starts_with(kind) && name.size() > kind.size() + 1 && name[kind.size()] == ':' &&
         std::isalpha(static_cast<unsigned char>(name[kind.size() + 1])) != 0;
}

void check_strategy_name(const std::string& name) {
  if (name == "mpi" || name == "mpi:gpu" || name == "mpi:tpu" || name == "auto") return;
  if (is_target(name, "gpu") || is_target(name, "tpu")) return;
  for (const char* kind : {"cpu", "xla-cpu", "gpu", "tpu"}) {
    if (count_in(name, kind, 1)) return;
  }
  fail(ErrorKind::usage, "there is no strategy \"{}\".", name, Hint("Use {}.", strategy_names));
}

}  // namespace lockstep
