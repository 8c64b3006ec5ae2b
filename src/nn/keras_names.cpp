#include "nn/keras_names.hpp"

#include <cctype>

#include "core/fail.hpp"

namespace lockstep {
namespace {

std::string plain(std::string_view name) {
  std::string letters;
  for (const unsigned char c : name) {
    if (c != '_' && c != '-') letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

}  // namespace

std::size_t position_of_name(std::string_view kind, std::string_view name,
                             const std::vector<std::string>& known) {
  const std::string wanted = plain(name);
  for (std::size_t i = 0; i < known.size(); ++i) {
    if (plain(known[i]) == wanted) return i;
  }
  std::string choices;
  for (const std::string& choice : known) {
    choices += fmt::format("{}\"{}\"", choices.empty() ? "" : ", ", choice);
  }
  fail(ErrorKind::unknown_name, "there is no {} \"{}\".", kind, name,
       Hint("Choose from {}.", choices));
}

}  // namespace lockstep
