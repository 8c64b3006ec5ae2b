#include "recipes/option_binding.hpp"

#include <fmt/format.h>

namespace lockstep::recipes {

std::string parse_choice(const OptionRow& row, std::string_view text) {
  const auto letters = [](std::string_view name) {
    std::string plain = io::lower_case(io::trim(name));
    std::erase_if(plain, [](char c) { return c == ' ' || c == '-' || c == '_'; });
    return plain;
  };
  const auto found = std::ranges::find(row.choices, letters(text), letters);
  if (found != row.choices.end()) return *found;
  for (const auto& [alias, choice] : row.aliases) {
    if (letters(alias) == letters(text)) return choice;
  }
  fail(ErrorKind::usage, "there is no choice \"{}\".", text,
       Hint("Use one of {}.", fmt::join(row.choices, ", ")));
}

}  // namespace lockstep::recipes
