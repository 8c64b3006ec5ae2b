#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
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

/// What sort of thing went wrong. Branch on this, and never on the words of a message. Later
/// releases may add kinds.
enum class ErrorKind : std::uint8_t {
  /// An Error that was made from a message alone.
  unspecified,
  /// A call got a value or a shape that it cannot take.
  invalid_argument,
  /// A recipe's options are malformed, or contradict one another.
  usage,
  /// A value has another dtype or type than the call needs.
  wrong_type,
  /// No entry has the name that was asked for.
  unknown_name,
  /// An index or an axis is out of range.
  out_of_range,
  /// The call cannot be made at this point, as with `fit` before `compile`.
  invalid_state,
  /// A file, a record or an example is damaged, or does not hold what it should.
  bad_data,
  /// The data has no label, or no image. `Error::option` says which.
  missing_feature,
  /// The data can be read in several ways. `Error::option` names the option that chooses.
  ambiguous,
  /// A file or a folder does not exist.
  not_found,
  /// Going on would overwrite something.
  already_exists,
  /// The operating system refused to read or to write.
  io,
  /// A download failed.
  network,
  /// This build or this machine lacks a device, a plugin or a library.
  unavailable,
  /// The host or a device has too little memory.
  out_of_memory,
  /// A value has become NaN or infinite.
  numerical,
  /// A back end failed, or the ranks of a job disagree.
  backend,
  /// An InterruptScope ended the call.
  interrupted,
  /// The call saved its state and ended early. The error is a Suspended.
  suspended
};

/// The parts of an Error that may be left out. Error's accessors describe them.
struct ErrorDetails {
  std::string subject{};
  std::string hint{};
  std::string option{};
  std::exception_ptr cause{};
};

/// What every Lockstep call throws. `what()` is "file:line: " followed by `message()`.
class Error : public std::runtime_error {
 public:
  /// Blames the line of the user's program that is calling into the library.
  explicit Error(const std::string& message, Location where = Location::current());
  /// The same with a kind: `Error(ErrorKind::bad_data, "the mask is empty.", {.hint = "..."})`.
  Error(ErrorKind kind, const std::string& problem, const ErrorDetails& details = {},
        Location where = Location::current());
  Error(const Error&) = default;
  Error& operator=(const Error&) = default;

  /// What went wrong, and on a further line how to mend it: `problem()` and then `hint()`.
  [[nodiscard]] const char* message() const noexcept;

  [[nodiscard]] ErrorKind kind() const noexcept;
  /// What went wrong, as a sentence that stands alone.
  [[nodiscard]] const std::string& problem() const noexcept;
  /// The file, record or layer that `problem()` is about, or nothing.
  [[nodiscard]] const std::string& subject() const noexcept;
  /// How to mend it, or nothing.
  [[nodiscard]] const std::string& hint() const noexcept;
  /// The option that it concerns or that would mend it, such as "skip_bad_records", or nothing.
  [[nodiscard]] const std::string& option() const noexcept;
  /// The exception that led to this one, or null. A failed system call gives a std::system_error.
  [[nodiscard]] std::exception_ptr cause() const noexcept;
  /// The user's line that `what()` begins with. The number is 0 where none is known.
  [[nodiscard]] const char* file() const noexcept;
  [[nodiscard]] int line() const noexcept;

 private:
  struct [[gnu::visibility("hidden")]] State;
  explicit Error(std::shared_ptr<const State> state);
  std::shared_ptr<const State> state_;
};

/// Writes an option as the user would type it. `name` is as in C++, such as "skip_bad_records", and
/// `value` is empty where the message names the option alone.
using OptionSpelling =
    std::function<std::string(const std::string& name, const std::string& value)>;

/// For a front end: sets how this process's errors and log messages spell options, and returns the
/// spelling that was set before. An empty function stands for that of C++, as in `.label = NAME`.
OptionSpelling set_option_spelling(OptionSpelling spelling);

}  // namespace lockstep

#pragma GCC visibility pop
