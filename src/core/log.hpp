#pragma once

#include <fmt/core.h>

#include <cstddef>

#include "lockstep/logging.hpp"

// All that the library says goes through here, to the host program's sink or to standard error.
namespace lockstep {

void write_log(const LogMessage& message) noexcept;

template <class... Args>
void log_info(fmt::format_string<Args...> format, Args&&... args) {
  write_log({LogLevel::info, fmt::vformat(format, fmt::make_format_args(args...))});
}

template <class... Args>
void log_warning(fmt::format_string<Args...> format, Args&&... args) {
  write_log({LogLevel::warning, fmt::vformat(format, fmt::make_format_args(args...))});
}

/// The columns that a progress line may fill, or 0 where it cannot be redrawn, as in a file. There
/// each one stays, so they should be few.
std::size_t progress_columns();

}  // namespace lockstep
