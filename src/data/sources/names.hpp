#pragma once

#include <algorithm>
#include <initializer_list>
#include <string>
#include <string_view>

namespace lockstep::data {

/// Changes ASCII letters alone, whatever the locale.
inline std::string lower_case(std::string text) {
  for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return text;
}

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

}  // namespace lockstep::data
