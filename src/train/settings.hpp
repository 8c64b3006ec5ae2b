#pragma once

#include <string>

#include "lockstep/named.hpp"

namespace lockstep {

/// Fails, naming the first that differs, unless work is resumed with the settings that it began
/// with. `work` is such as "the run in runs/a".
void require_same_settings(const std::string& work, const Named<std::string>& then,
                           const Named<std::string>& now);

}  // namespace lockstep
