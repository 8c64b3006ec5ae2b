#pragma once

#include <bit>
#include <cstring>
#include <string>

namespace lockstep::io {

static_assert(std::endian::native == std::endian::little, "files are read as memory lies");

/// The little-endian number at an address of any alignment.
template <class T>
T load_little_endian(const char* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void append_little_endian(std::string& to, T value) {
  to.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace lockstep::io
