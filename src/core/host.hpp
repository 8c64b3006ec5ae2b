#pragma once

#include <filesystem>
#include <functional>
#include <vector>

namespace lockstep {

/// What an interpreter that has loaded the library knows better than the library could find out.
struct HostFiles {
  /// Its folders of packages, among which XLA's plugins may be.
  std::vector<std::filesystem::path> packages;
  /// The certificates that it trusts. A libcurl that was built elsewhere does not know this
  /// system's.
  std::filesystem::path certificates;
};

/// For a Hook.
using FindHostFiles = std::function<HostFiles()>;

}  // namespace lockstep
