#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::test {

struct Declaration {
  /// "lockstep::data::Dataset".
  std::string scope;
  /// On one line, without a body, attributes or the parameter `where`.
  std::string text;
  /// Whether its place among its like counts: it is a field or an enumerator.
  bool is_ordered = false;
  bool is_member = false;
  bool is_private = false;
  /// Whether the library must hold its code.
  bool is_linked = false;
  /// Whether a comment heads it, or the run of lines that it stands in.
  bool is_commented = false;

  /// "lockstep::data::Dataset::shuffle", for a function.
  [[nodiscard]] std::string function_name() const;
};

/// What the headers in a folder declare. It reads C++ as those are written, and no more of it.
std::vector<Declaration> read_declarations(const std::filesystem::path& folder);

}  // namespace lockstep::test
