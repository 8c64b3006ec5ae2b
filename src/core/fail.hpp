#pragma once

#include <fmt/core.h>

#include <string>
#include <vector>

#include "lockstep/error.hpp"

namespace lockstep {

[[noreturn]] void throw_formatted(fmt::string_view format, fmt::format_args args);

/// Throws an Error at the user's line. Say what is wrong, then after "\n  " how to mend it.
template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw_formatted(format, fmt::make_format_args(args...));
}

/// While it lives, each `fail` on this thread begins with a subject, such as a layer or a file.
class ErrorSubject {
 public:
  explicit ErrorSubject(std::string subject);
  ~ErrorSubject();
  ErrorSubject(const ErrorSubject&) = delete;
  ErrorSubject& operator=(const ErrorSubject&) = delete;

 private:
  std::string outer_;
};

/// `"a", "b", "c"`, cut short after a dozen; `nothing` for an empty list.
std::string quoted_list(const std::vector<std::string>& names);

/// "811,204".
std::string with_commas(long long number);

}  // namespace lockstep
