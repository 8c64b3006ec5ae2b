#pragma once

#include <string>
#include <vector>

namespace lockstep::cli {

/// The option that a name from Keras or a like tool stands for, or else nothing: "lr" for
/// "learning_rate". Neither has dashes before it.
std::string option_for(std::string foreign_name);

/// The message for words that no command or option took.
std::string explain_extras(const std::vector<std::string>& words);

}  // namespace lockstep::cli
