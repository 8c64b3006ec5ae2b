#include "help.hpp"

#include <sstream>

namespace lockstep::cli {
namespace {

constexpr std::size_t text_column = 28;
constexpr std::size_t page_width = 100;

/// The text starts on a line of its own if the heading reaches into its column.
std::string entry(const std::string& heading, const std::string& text) {
  std::string lines;
  std::string line = "  " + heading + " ";
  std::istringstream words(text);
  bool is_first = true;
  for (std::string word; words >> word; is_first = false) {
    if (line.size() + word.size() >= page_width || (is_first && line.size() >= text_column)) {
      lines += CLI::detail::rtrim(line) + "\n";
      line.clear();
    }
    line.resize(std::max(line.size() + 1, text_column), ' ');
    line += word;
  }
  return lines + line + "\n";
}

class Formatter : public CLI::Formatter {
 public:
  std::string make_option(const CLI::Option* option, bool is_positional) const override {
    // Such as "TEXT:{avg,max}".
    const std::string type = option->get_type_name();
    std::string heading = make_option_name(option, is_positional);
    std::string text = option->get_description();
    if (!is_positional && option->get_items_expected_max() > 0) {
      const std::string value = type.substr(0, type.find(':'));
      heading += " " + (value == "TEXT" ? "NAME" : value);
      if (!option->get_default_str().empty()) text += " [" + option->get_default_str() + "]";
      if (option->get_required()) text += " (required)";
    }
    if (const std::size_t choices = type.find('{'); choices != std::string::npos) {
      text += " " + CLI::detail::find_and_replace(type.substr(choices), ",", ", ");
    }
    return entry(heading, text);
  }
};

}  // namespace

void format_help(CLI::App& app) {
  const auto formatter = std::make_shared<Formatter>();
  formatter->column_width(text_column);
  app.formatter(formatter);
}

}  // namespace lockstep::cli
