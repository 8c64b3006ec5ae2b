#pragma once

#include <filesystem>
#include <string>
#include <vector>

// NVIDIA's driver and libraries, which are asked before XLA's plugin meets them.
namespace lockstep::backend::xla::cuda {

struct Card {
  std::string name;
  /// The same in every process, whatever number CUDA gives it there.
  std::string uuid;
  /// Ten times its compute capability: 75 for a T4.
  int capability = 0;
};

/// Whether there is a GPU for this process, even one that a broken driver keeps it from.
bool has_gpu();

/// By CUDA's numbers. It fails if the driver does.
std::vector<Card> cards();

/// Loads those libraries that pip has put beside the plugin, for the plugin's own version of CUDA.
void preload_libraries(const std::filesystem::path& plugin);

/// Fails unless the driver and the libraries suit the plugin, one another, and these cards.
void check_versions(const std::filesystem::path& plugin, const std::vector<Card>& cards);

}  // namespace lockstep::backend::xla::cuda
