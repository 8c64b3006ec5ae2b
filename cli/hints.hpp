#pragma once

#include <string>
#include <vector>

namespace lockstep::cli {

/// The message for words that no command or option took, with advice where they look familiar.
std::string explain_extras(const std::vector<std::string>& words);

}  // namespace lockstep::cli
