#pragma once

#include "lockstep/logging.hpp"

namespace lockstep {

/// `printable`, for a message whose line ends and tabs are its own.
std::string printable_lines(std::string_view text);

}  // namespace lockstep
