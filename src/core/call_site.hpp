#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lockstep/error.hpp"

namespace lockstep {

/// A line of the user's program, in C++ or in another language. Store this rather than a Location,
/// which only a C++ compiler can make. It is cheap to copy, and stays valid for ever.
class SourceLine {
 public:
  SourceLine() = default;
  SourceLine(Location where)
      : file_(where.file_name()), line_(where.line()), column_(where.column()) {}

  /// A line of another language. One copy of each file's name is kept until the process ends.
  static SourceLine foreign(std::string_view file, std::uint32_t line);

  [[nodiscard]] const char* file_name() const { return file_; }
  /// 0 for an empty SourceLine.
  [[nodiscard]] std::uint32_t line() const { return line_; }
  [[nodiscard]] std::uint32_t column() const { return column_; }
  [[nodiscard]] bool is_foreign() const { return is_foreign_; }

 private:
  const char* file_ = "";
  std::uint32_t line_ = 0;
  std::uint32_t column_ : 31 = 0;
  bool is_foreign_ : 1 = false;
};

/// Marks the user's line while a public call runs, so that an error raised deep inside the library
/// is blamed on it. A location inside the library leaves the enclosing user's line in force.
class CallSite {
 public:
  /// For a public call's argument. An enclosing foreign line stays in force, since the C++ that
  /// makes the call is then a binding's, and not the user's.
  explicit CallSite(Location where);
  /// For a foreign line, and for a line that was stored earlier.
  explicit CallSite(SourceLine where);
  ~CallSite();
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;

  /// The innermost line of the user's on this thread. Its `line()` is 0 if there is none.
  static SourceLine current();

 private:
  SourceLine outer_;
};

/// "train.cpp:41", or nothing for an empty line.
std::string to_string(const SourceLine& where);

}  // namespace lockstep
