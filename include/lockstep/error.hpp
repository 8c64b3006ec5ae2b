#pragma once

#include <source_location>
#include <stdexcept>
#include <string>

namespace lockstep::detail {
struct Access;
}

#pragma GCC visibility push(default)

namespace lockstep {

/// A line of the user's program. Calls take one as a last, defaulted argument; leave it out.
using Location = std::source_location;

/// What every Lockstep call throws. `what()` is "file:line: " followed by `message()`.
class Error : public std::runtime_error {
 public:
  /// Blames the line of the user's program that is calling into the library.
  explicit Error(const std::string& message, Location where = Location::current());

  /// What went wrong, and on a further line how to mend it.
  [[nodiscard]] const char* message() const noexcept { return what() + prefix_length_; }

 private:
  Error(const std::string& prefix, const std::string& message);
  std::size_t prefix_length_;
};

}  // namespace lockstep

#pragma GCC visibility pop
