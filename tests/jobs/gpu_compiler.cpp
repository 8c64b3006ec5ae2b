// Compiles any StableHLO for a GPU that is not there, and prints what XLA expects it to cost.
//   gpu_compiler TARGET FILE [lockstep]    with the last word, under the flags that Lockstep sets
#include <iostream>
#include <span>

#include "backend/xla/pjrt/api.hpp"
#include "backend/xla/settings.hpp"
#include "backend/xla/targets.hpp"
#include "io/file.hpp"

int main(int argc, char** argv) try {
  using namespace lockstep;
  using namespace backend::xla;
  using namespace pjrt;
  const Target target = find_target(Platform::gpu, argv[1]);
  const std::filesystem::path plugin = require_plugin(Platform::gpu);
  prepare_to_load(Platform::gpu, plugin);
  const PJRT_Api& api = load(plugin);
  const Topology topology(api, target.topology, target.options);
  const Compiled compiled = topology.compile(
      io::read_file(argv[2]),
      argc > 3 ? Settings(Platform::gpu, {}, target.capability).flags : Named<bool>());
  std::cout << "{\"memory\": " << compiled.bytes_per_device() << std::flush;
  const auto cost = LOCKSTEP_PJRT(api, Executable_GetCostAnalysis, .executable = compiled.handle());
  for (const PJRT_NamedValue& each : std::span(cost.properties, cost.num_properties)) {
    const std::string_view name(each.name, each.name_size);
    if (name == "flops" || name == "bytes accessed")
      std::cout << ", \"" << name << "\": " << each.float_value;
  }
  std::cout << "}\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
