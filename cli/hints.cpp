#include "hints.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "lockstep/named.hpp"

namespace lockstep::cli {

std::string option_for(std::string foreign_name) {
  static const Named<std::string> options = {
      {"batch-size", "batch"},           {"learning-rate", "lr"}, {"validation-split", "val-split"},
      {"validation-data", "val"},        {"image-size", "size"},  {"img-size", "size"},
      {"class-weights", "class-weight"}, {"output", "out"},       {"device", "strategy"}};
  std::ranges::replace(foreign_name, '_', '-');
  return options.contains(foreign_name) ? options[foreign_name] : "";
}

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
  std::error_code ignored;
  const auto is_file = [&](const std::string& word) {
    return std::filesystem::is_regular_file(word, ignored);
  };
  if (std::ranges::all_of(words, is_file)) {
    text += "\n  DATA is one path: give the folder, or put a pattern such as '*.jpg' in quotes.";
  }
  return text;
}

}  // namespace lockstep::cli
