#include "ranges.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

namespace lockstep::cli {
namespace {

using Words = std::vector<std::string>;

/// Without the spaces around each part.
Words split(std::string_view text, char separator) {
  Words parts;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    std::string& part = parts.emplace_back(text.substr(0, end));
    part.erase(part.find_last_not_of(' ') + 1).erase(0, part.find_first_not_of(' '));
  }
  return parts;
}

template <class T>
T parse_number(const std::string& text) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw Error(
      fmt::format("\"{}\" is not a {}number.", text, std::is_integral_v<T> ? "whole " : ""));
}

tune::Range parse_range(const std::string& text) {
  const Words parts = split(text, ':');
  if (parts[0] == "steps") {
    if (parts.size() != 4) throw Error("expected steps:FIRST:END:COUNT, such as steps:20:50:5.");
    return tune::steps(parse_number<double>(parts[1]), parse_number<double>(parts[2]),
                       parse_number<int>(parts[3]));
  }
  if (parts[0] == "uniform" || parts[0] == "log-uniform") {
    if (parts.size() != 3) throw Error(fmt::format("expected {}:LOW:HIGH.", parts[0]));
    const auto low = parse_number<double>(parts[1]);
    const auto high = parse_number<double>(parts[2]);
    return parts[0] == "uniform" ? tune::uniform(low, high) : tune::log_uniform(low, high);
  }
  const Words values = split(text, ',');
  for (const std::string& value : values) {
    if (value.empty())
      throw Error(ErrorKind::usage, "a value is empty.", {.hint = "List them as A,B,C."});
    if (std::ranges::count(values, value) > 1) throw Error(value + " is listed twice.");
  }
  return std::vector<tune::Value>(values.begin(), values.end());
}

/// As trials.csv names its column: "freeze-epochs" for "--Freeze_Epochs".
std::string parameter_name(std::string name) {
  name.erase(0, name.find_first_not_of('-'));
  for (char& c : name) {
    c = c == '_' ? '-' : static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  return name;
}

}  // namespace

tune::Space parse_space(const Words& tries) {
  tune::Space space;
  for (const std::string& text : tries) {
    const std::size_t equals = text.find('=');
    if (equals == std::string::npos) {
      throw Error(ErrorKind::usage,
                  "--try takes OPTION=A,B,C, such as lr=0.01,0.001, but got \"" + text + "\".");
    }
    const std::string name = parameter_name(split(text, '=')[0]);
    if (space.contains(name)) {
      throw Error(ErrorKind::usage, fmt::format("--try {} is given twice.", name),
                  {.hint = "List all its values in one."});
    }
    try {
      space.set(name, parse_range(text.substr(equals + 1)));
    } catch (const Error& error) {
      throw Error(ErrorKind::usage, fmt::format("--try {}: {}", text, error.problem()),
                  {.hint = error.hint()});
    }
  }
  return space;
}

}  // namespace lockstep::cli
