#include "io/npy.hpp"

#include <fmt/core.h>

#include "io/file.hpp"

namespace lockstep::io {

void write_npy(const std::filesystem::path& path, const Array& matrix) {
  // The magic, the version, and the size of the text that makes the header 128 bytes long.
  constexpr std::string_view start("\x93NUMPY\x01\x00\x76\x00", 10);
  const std::string description =
      fmt::format("{{'descr': '<f4', 'fortran_order': False, 'shape': ({}, {})}}",
                  matrix.shape()[0], matrix.shape()[1]);
  OutputFile file(path);
  file.append(fmt::format("{}{:<117}\n", start, description));
  file.append({reinterpret_cast<const char*>(matrix.memory().data()), matrix.memory().size()});
  file.commit();
}

}  // namespace lockstep::io
