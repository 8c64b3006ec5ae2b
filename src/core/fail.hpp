#pragma once

#include <fmt/core.h>

#include <concepts>
#include <optional>
#include <string>
#include <string_view>
#include <system_error>
#include <type_traits>
#include <vector>

#include "lockstep/error.hpp"

// How the library throws. `fail` takes a format and its arguments, and some arguments fill in a
// part of the Error, whether or not the format shows them:
//
//   fail(ErrorKind::bad_data, "{} is cut short.", Subject(file),
//        Hint("Copy it again, or pass {}.", OptionName("skip_bad_records")));
namespace lockstep {

/// The base of those arguments. A format shows each as its text.
struct ErrorPart {
  std::string text;
};

/// The file, record or layer that the error is about.
struct Subject : ErrorPart {
  explicit Subject(std::string name) : ErrorPart{std::move(name)} {}
};

/// An option, by its C++ name, which is shown as the front end spells it. The first one in a call
/// of `fail`, its Hint included, is the error's `option()`.
struct OptionName : ErrorPart {
  explicit OptionName(std::string option, const std::string& value = {});
  std::string name;
};

/// A failed system call. It is the error's cause, and gives the kind unless the call names one.
struct OsError : ErrorPart {
  explicit OsError(std::error_code error) : ErrorPart{error.message()}, code(error) {}
  /// From a value of errno.
  explicit OsError(int number) : OsError(std::error_code(number, std::generic_category())) {}
  std::error_code code;
};

struct Hint;

/// An error whose parts are still being gathered from the arguments.
struct ErrorDraft {
  void take(const Subject& subject);
  void take(const OptionName& option);
  void take(const OsError& error);
  void take(const Hint& hint);
  void take(const auto& /*other*/) {}

  /// Fills the gaps from `earlier`, which becomes the cause, or else from the ErrorSubject in
  /// force.
  [[nodiscard]] Error finish(fmt::string_view format, fmt::format_args args) const;

  std::optional<ErrorKind> kind{};
  const Error* earlier = nullptr;
  ErrorDetails details{};
};

/// How to mend it, in full sentences. It is the last argument, and has no place in the format.
struct Hint : ErrorPart {
  template <class... Args>
  explicit Hint(fmt::format_string<Args...> format, Args&&... args)
      : ErrorPart{fmt::vformat(format, fmt::make_format_args(args...))} {
    ErrorDraft draft;
    (draft.take(args), ...);
    option = std::move(draft.details.option);
  }
  std::string option;
};

/// It has no definition. A compiler's complaint about it means: pass the advice as a Hint.
void advice_belongs_in_a_hint();

/// A format for what went wrong, which is checked at compile time. It may have no line end.
template <class... Args>
struct CheckedProblem {
  template <std::convertible_to<std::string_view> Text>
  consteval CheckedProblem(const Text& text) : format(text) {
    for (const char letter : std::string_view(text)) {
      if (letter == '\n') advice_belongs_in_a_hint();
    }
  }
  fmt::format_string<Args...> format;
};

template <class... Args>
using Problem = CheckedProblem<std::type_identity_t<Args>...>;

template <class... Args>
Error error_from_draft(ErrorDraft&& draft, fmt::string_view format, Args&... args) {
  (draft.take(args), ...);
  return draft.finish(format, fmt::make_format_args(args...));
}

/// The Error that `fail` would throw.
template <class... Args>
Error make_error(ErrorKind kind, Problem<Args...> problem, Args&&... args) {
  return error_from_draft({.kind = kind}, problem.format, args...);
}

/// Throws an Error at the user's line. Its kind is `invalid_argument`, unless an OsError among the
/// arguments or an ErrorSubject gives another.
template <class... Args>
[[noreturn]] void fail(Problem<Args...> problem, Args&&... args) {
  throw error_from_draft({}, problem.format, args...);
}

template <class... Args>
[[noreturn]] void fail(ErrorKind kind, Problem<Args...> problem, Args&&... args) {
  throw error_from_draft({.kind = kind}, problem.format, args...);
}

/// Says more about an error that was caught, which becomes the cause. Its kind is kept, and so are
/// its subject, hint and option unless the arguments give others.
template <class... Args>
[[noreturn]] void fail_from(const Error& earlier, Problem<Args...> problem, Args&&... args) {
  throw error_from_draft({.earlier = &earlier}, problem.format, args...);
}

/// While it lives, each `fail` on this thread begins with a subject, such as a layer or a file.
class ErrorSubject {
 public:
  /// `kind` is for the calls of `fail` that name none. In a file's parser it is `bad_data`.
  explicit ErrorSubject(std::string subject, std::optional<ErrorKind> kind = {});
  ~ErrorSubject();
  ErrorSubject(const ErrorSubject&) = delete;
  ErrorSubject& operator=(const ErrorSubject&) = delete;

 private:
  std::string outer_;
  std::optional<ErrorKind> outer_kind_;
};

/// Code for a message to show, in the language of the line that is being blamed.
const char* in_language(const char* cpp, const char* python);

/// The failed system call behind an exception, through any Errors that it has caused; else none.
std::error_code system_cause(const std::exception_ptr& exception);

/// `"a", "b", "c"`, cut short after a dozen; `nothing` for an empty list.
std::string quoted_list(const std::vector<std::string>& names);

/// "811,204".
std::string with_commas(long long number);

}  // namespace lockstep

template <std::derived_from<lockstep::ErrorPart> Part>
struct fmt::formatter<Part, char> {
  constexpr auto parse(fmt::format_parse_context& context) { return context.begin(); }
  auto format(const Part& part, fmt::format_context& context) const {
    return fmt::format_to(context.out(), "{}", part.text);
  }
};
