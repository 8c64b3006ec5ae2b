#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/array.hpp"

namespace lockstep {

/// Reads a safetensors file. F16, BF16 and F64 entries come back as `f32`.
Arrays read_safetensors(const std::filesystem::path& path, Location where = Location::current());

/// Writes a safetensors file. Like every file that Lockstep writes, it appears whole or not at all.
void write_safetensors(const std::filesystem::path& path, const Arrays& arrays,
                       Location where = Location::current());

/// Writes rows of text as CSV, quoting the cells that need it. The first row is the header.
void write_csv(const std::filesystem::path& path, const std::vector<std::vector<std::string>>& rows,
               Location where = Location::current());

}  // namespace lockstep
