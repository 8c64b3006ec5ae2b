#include "hints.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lockstep/recipes.hpp"

namespace lockstep::cli {
namespace {

/// The option that a name from Keras or a like tool stands for, or else nothing: "lr" for
/// "learning-rate". Neither has dashes before it.
std::string option_for(std::string foreign_name) {
  std::ranges::replace(foreign_name, '-', '_');
  for (recipes::OptionInfo& option : recipes::list_options()) {
    if (std::ranges::count(option.foreign_names, foreign_name) == 0) continue;
    std::ranges::replace(option.name, '_', '-');
    return option.name;
  }
  return {};
}

}  // namespace

std::string explain_extras(const std::vector<std::string>& words) {
  std::string text = fmt::format("not expected: {}", fmt::join(words, " "));
  for (const std::string& word : words) {
    if (word == "fit") text += "\n  In the place of fit, use train.";
    if (!word.starts_with("--")) continue;
    const std::string name = word.substr(0, word.find('='));
    if (const std::string ours = option_for(name.substr(2)); !ours.empty()) {
      text += fmt::format("\n  In the place of {}, use --{}.", name, ours);
    }
  }
  return text;
}

}  // namespace lockstep::cli
