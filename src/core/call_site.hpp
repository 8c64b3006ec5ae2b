#pragma once

#include <string>

#include "lockstep/error.hpp"

namespace lockstep {

/// Marks the user's line while a public call runs, so that an error raised deep inside the library
/// is blamed on it. A location inside the library leaves the enclosing user's line in force.
class CallSite {
 public:
  explicit CallSite(Location where);
  ~CallSite();
  CallSite(const CallSite&) = delete;
  CallSite& operator=(const CallSite&) = delete;

  /// The innermost line of the user's on this thread. Its `line()` is 0 if there is none.
  static Location current();

 private:
  Location outer_;
};

/// "train.cpp:41", or nothing for an empty location.
std::string to_string(const Location& where);

}  // namespace lockstep
