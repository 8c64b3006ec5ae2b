#include "interpreter.hpp"

#include <cxxabi.h>
#include <unistd.h>

#include <atomic>
#include <chrono>

#include "casters.hpp"
#include "core/fail.hpp"
#include "core/hook.hpp"
#include "core/host.hpp"
#include "lockstep/logging.hpp"
#include "lockstep/training.hpp"
#include "run.hpp"

namespace lockstep::python {
namespace {

using Clock = std::chrono::steady_clock;

std::atomic<bool> has_begun_to_exit = false;
/// With a "/" at its end.
std::string package_folder;
/// `lockstep.Error`, and what makes one of a kind. They are never released.
nb::handle error_class;
nb::handle make_exception;

/// What a signal's handler has raised, on its way out of a long call.
thread_local std::exception_ptr interruption;

/// An interpreter that is ending stops other threads by unwinding them, through frames that would
/// touch its objects without the GIL. Python 3.14 makes such threads wait instead, and so does
/// this. That unwinding has no object, which the sanitizer would take for a null reference.
__attribute__((no_sanitize("null"))) auto or_wait_for_ever(const auto& enter) {
  try {
    return enter();
  } catch (const abi::__forced_unwind&) {
    while (true) pause();
  }
}

bool is_interrupted() {
  // Taking the GIL from a busy thread takes 5 ms, which is longer than a small model's step.
  constexpr std::chrono::milliseconds between_looks{20};
  thread_local Clock::time_point next_look;
  if (interruption || Clock::now() < next_look) return interruption != nullptr;
  const Locked locked;
  if (PyErr_CheckSignals() != 0) interruption = std::make_exception_ptr(nb::python_error());
  next_look = Clock::now() + between_looks;
  return interruption != nullptr;
}

SourceLine users_line() {
  nb::object frame = nb::borrow(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  for (; frame.is_valid() && !frame.is_none(); frame = frame.attr("f_back")) {
    auto* const raw = reinterpret_cast<PyFrameObject*>(frame.ptr());
    const nb::object code = nb::steal(reinterpret_cast<PyObject*>(PyFrame_GetCode(raw)));
    const auto file = nb::cast<std::string>(code.attr("co_filename"));
    if (file.starts_with(package_folder) || file.ends_with("/contextlib.py")) continue;
    return SourceLine::foreign(file, PyFrame_GetLineNumber(raw));
  }
  return {};
}

/// Puts back the Python exception that an Error was made from, if there is one.
bool restore_first_exception(const Error& error, const Error& outermost) {
  try {
    if (error.cause()) std::rethrow_exception(error.cause());
  } catch (const Error& earlier) {
    return restore_first_exception(earlier, outermost);
  } catch (const nb::python_error& first) {
    if (!outermost.subject().empty()) first.value().attr("add_note")("In " + outermost.subject());
    nb::python_error(first).restore();
    return true;
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // It began in C++.
  }
  return false;
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error& error) {
    if (const std::exception_ptr raised = std::exchange(interruption, nullptr)) {
      try {
        std::rethrow_exception(raised);
      } catch (nb::python_error& first) {
        return first.restore();
      }
    }
    if (restore_first_exception(error, error)) return;
    const nb::object exception =
        make_exception(static_cast<int>(error.kind()), error.problem(), error.hint(),
                       error.subject(), error.option(), std::string(error.file()), error.line());
    exception.attr("_thrown") =
        nb::capsule(new std::exception_ptr(thrown),
                    [](void* kept) noexcept { delete static_cast<std::exception_ptr*>(kept); });
    PyErr_SetObject(exception.type().ptr(), exception.ptr());
  }
}

std::string as_keyword(const std::string& name, const std::string& value) {
  std::string keyword = name == "from" ? "from_" : name;
  if (value.empty()) return keyword;
  const bool is_word = std::ranges::any_of(value, [](unsigned char c) { return std::islower(c); });
  return fmt::format("{0}={2}{1}{2}", keyword, value, is_word ? "\"" : "");
}

using Sink = std::function<void(int level, std::string text, double fraction)>;

void start(const std::string& folder, nb::handle error, nb::handle make, const Sink& sink,
           const std::function<std::pair<Texts, std::string>()>& find_files) {
  package_folder = folder + "/";
  error_class = error.inc_ref();
  make_exception = make.inc_ref();
  set_option_spelling(as_keyword);
  set_log_sink([sink](const LogMessage& message) {
    try {
      sink(static_cast<int>(message.level), message.text, message.fraction);
    } catch (const nb::python_error& failure) {
      const Locked locked;
      if (!failure.matches(PyExc_Exception)) interrupt_with_current_exception();
    }
  });
  Hook<FindHostFiles>::instance().exchange([find_files] {
    const auto [packages, certificates] = find_files();
    return HostFiles{{packages.begin(), packages.end()}, certificates};
  });
}

int run_tool(Texts arguments) {
  set_log_sink({});
  std::vector<char*> words;
  for (std::string& argument : arguments) words.push_back(argument.data());
  const nb::gil_scoped_release released;
  return cli::run(static_cast<int>(words.size()), words.data());
}

}  // namespace

Locked::Locked() : state_(or_wait_for_ever(PyGILState_Ensure)) {}

Unlocked::Unlocked() : interrupts_(is_interrupted), thread_(PyEval_SaveThread()) {}

Unlocked::~Unlocked() {
  or_wait_for_ever([&] { PyEval_RestoreThread(thread_); });
  // The call was done before it could be ended, so Python is to raise that next.
  if (std::uncaught_exceptions() == 0 && std::exchange(interruption, nullptr)) PyErr_SetInterrupt();
}

AtUsersLine::AtUsersLine() : CallSite(users_line()) {}

Held hold(nb::handle object) {
  return {object.inc_ref().ptr(), [](PyObject* kept) {
            if (is_exiting()) return;
            const Locked locked;
            Py_DECREF(kept);
          }};
}

nb::object call(nb::handle function, const nb::tuple& arguments) {
  PyObject* const result =
      or_wait_for_ever([&] { return PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (result == nullptr) throw nb::python_error();
  return nb::steal(result);
}

bool is_exiting() { return has_begun_to_exit; }

void interrupt_with_current_exception() { interruption = std::current_exception(); }

void rethrow_if_ours(const nb::python_error& error) {
  if (!error.matches(error_class)) return;
  const nb::handle exception = error.value();
  const auto text = [&](const char* name) { return nb::cast<std::string>(exception.attr(name)); };
  throw Error(static_cast<ErrorKind>(nb::cast<int>(exception.attr("_number"))), text("problem"),
              {.hint = text("hint"), .option = text("option"), .cause = std::current_exception()});
}

void bind_interpreter(nb::module_& module) {
  nb::register_exception_translator(translate);
  module.def("start", start);
  module.def("begin_to_exit", [] {
    has_begun_to_exit = true;
    set_log_sink({});
  });
  module.def("users_line", [] {
    const SourceLine line = users_line();
    return std::pair(std::string(line.file_name()), line.line());
  });
  module.def("run_tool", run_tool);
}

}  // namespace lockstep::python
