#pragma once

#include "lockstep/tune.hpp"

namespace lockstep::cli {

/// From what each `--try` was given, such as "lr=0.01,0.001". The names are spelled as flags are.
tune::Space parse_space(const std::vector<std::string>& tries);

}  // namespace lockstep::cli
