#pragma once

#include <functional>
#include <stdexcept>

#include "lockstep/error.hpp"

namespace lockstep::test {

/// The Error that `call` throws. If it throws none, the test fails.
inline Error error_from(const std::function<void()>& call) {
  try {
    call();
  } catch (const Error& error) {
    return error;
  }
  throw std::logic_error("nothing was thrown");
}

}  // namespace lockstep::test
