#pragma once

#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

#include "lockstep/error.hpp"

/// What libFuzzer calls. A reader may refuse its input with an Error, and may do nothing else:
/// another exception, a sanitizer's finding, a hang or a large allocation is a fault.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

namespace lockstep::fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// The readers take paths, so each input goes to a file of this process's own.
inline const std::filesystem::path& input_file(std::string_view contents) {
  static const auto path = [] {
    const auto folder =
        std::filesystem::temp_directory_path() / ("fuzz-" + std::to_string(getpid()));
    std::filesystem::create_directories(folder);
    setenv("LOCKSTEP_CACHE", folder.c_str(), 1);
    return folder / "input";
  }();
  std::ofstream(path, std::ios::binary) << contents;
  return path;
}

/// False if `read` threw an Error.
template <class Read>
bool accepts(const Read& read) {
  try {
    read();
    return true;
  } catch (const Error&) {
    return false;
  }
}

inline void require(bool condition) {
  if (!condition) std::abort();
}

}  // namespace lockstep::fuzz
