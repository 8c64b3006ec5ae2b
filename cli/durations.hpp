#pragma once

#include <chrono>
#include <optional>
#include <string_view>

namespace lockstep::cli {

/// Reads "90s", "1.5h" or "2h50m". It must be more than nothing.
std::optional<std::chrono::duration<double>> parse_duration(std::string_view text);

}  // namespace lockstep::cli
