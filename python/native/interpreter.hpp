#pragma once

// Crossing between C++ and the interpreter: the GIL, the user's line, Ctrl-C and exceptions.
//
// Any call that may read data or run a step releases the GIL, since a worker thread may need it for
// a Python `map`. Any thread may call or drop a Python object, through the classes here.

#include <nanobind/nanobind.h>

#include <memory>

#include "core/call_site.hpp"
#include "lockstep/interrupt.hpp"

namespace lockstep::python {

namespace nb = nanobind;

/// Holds the GIL, on any thread. One that comes too late, while the interpreter ends, waits for
/// ever.
class Locked {
 public:
  Locked();
  ~Locked() { PyGILState_Release(state_); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  PyGILState_STATE state_;
};

/// Releases the GIL. Meanwhile Ctrl-C ends the library's long calls.
class Unlocked {
 public:
  Unlocked();
  ~Unlocked();
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  InterruptScope interrupts_;
  PyThreadState* thread_;
};

/// Blames errors on the innermost Python line that is outside the package.
class AtUsersLine : CallSite {
 public:
  AtUsersLine();
};

/// Finding the line needs the GIL, and nanobind makes a list of guards in no fixed order.
struct UnlockedAtUsersLine {
  AtUsersLine first;
  Unlocked second;
};

/// For `def`: a call that keeps the GIL, and one that releases it.
using Quick = nb::call_guard<AtUsersLine>;
using Long = nb::call_guard<UnlockedAtUsersLine>;

/// A reference that can be copied and dropped without the GIL.
using Held = std::shared_ptr<PyObject>;
Held hold(nb::handle object);

/// With the GIL. A Python exception becomes an `nb::python_error`.
nb::object call(nb::handle function, const nb::tuple& arguments);

/// Whether the interpreter has begun to end, after which other threads cannot take the GIL.
bool is_exiting();

/// In a catch block, with the GIL: keeps a KeyboardInterrupt or the like that cannot be thrown from
/// here, and ends the long call that this thread is in.
void interrupt_with_current_exception();

/// In a catch block, with the GIL: if the exception is a `lockstep.Error`, throws it as an Error,
/// so that the library can act on its kind. Should that reach Python again, it is the first
/// exception.
void rethrow_if_ours(const nb::python_error& error);

void bind_interpreter(nb::module_& module);

}  // namespace lockstep::python
