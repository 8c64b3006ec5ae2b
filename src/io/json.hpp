#pragma once

#include <nlohmann/json.hpp>

#include "core/fail.hpp"

namespace lockstep::io {

/// Copying, comparing and printing JSON all recurse, so a file must not decide how deep.
inline constexpr int deepest_json = 100;

/// Throws nlohmann's exception for text that is not JSON, and an Error for that which is too deep.
template <class Json = nlohmann::ordered_json>
Json parse_json(std::string_view text) {
  return Json::parse(text, [](int depth, auto /*event*/, Json& /*parsed*/) {
    if (depth <= deepest_json) return true;
    fail(ErrorKind::bad_data, "its JSON is nested deeper than the limit of {}.", deepest_json,
         Hint("Copy the file again."));
  });
}

}  // namespace lockstep::io
