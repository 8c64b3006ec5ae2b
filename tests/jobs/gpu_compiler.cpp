// Compiles a peer's StableHLO for a GPU that is not there, and prints the bytes that it needs.
//   gpu_compiler TARGET FILE
#include <iostream>

#include "backend/xla/targets.hpp"
#include "io/file.hpp"

int main(int /*argc*/, char** argv) try {
  using namespace lockstep::backend::xla;
  const Target target = find_target(Platform::gpu, argv[1]);
  const std::filesystem::path plugin = require_plugin(Platform::gpu);
  prepare_to_load(Platform::gpu, plugin);
  const pjrt::Topology topology(pjrt::load(plugin), target.topology, target.options);
  std::cout << topology.compile(lockstep::io::read_file(argv[2]), {}).bytes_per_device() << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
