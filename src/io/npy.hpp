#pragma once

#include <filesystem>

#include "lockstep/array.hpp"

namespace lockstep::io {

/// Writes a matrix of `f32` in version 1 of NumPy's format.
void write_npy(const std::filesystem::path& path, const Array& matrix);

}  // namespace lockstep::io
