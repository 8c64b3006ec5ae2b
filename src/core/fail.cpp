#include "core/fail.hpp"

#include <utility>

#include "core/call_site.hpp"
#include "core/hook.hpp"
#include "lockstep/logging.hpp"
#include "lockstep/named.hpp"

namespace lockstep {
namespace {

thread_local std::string current_subject;
thread_local std::optional<ErrorKind> current_kind;

std::string spell(const std::string& name, const std::string& value) {
  if (const auto spelling = Hook<OptionSpelling>::instance().get()) return (*spelling)(name, value);
  return "." + name + (value.empty() ? "" : " = " + value);
}

ErrorKind kind_of(std::error_code code) {
  if (code == std::errc::no_such_file_or_directory) return ErrorKind::not_found;
  if (code == std::errc::file_exists) return ErrorKind::already_exists;
  if (code == std::errc::not_enough_memory) return ErrorKind::out_of_memory;
  return ErrorKind::io;
}

void fill(std::string& part, const std::string& text) {
  if (part.empty()) part = text;
}

}  // namespace

OptionSpelling set_option_spelling(OptionSpelling spelling) {
  return Hook<OptionSpelling>::instance().exchange(std::move(spelling));
}

OptionName::OptionName(std::string option, const std::string& value)
    : ErrorPart{spell(option, value)}, name(std::move(option)) {}

void ErrorDraft::take(const Subject& subject) { fill(details.subject, subject.text); }

void ErrorDraft::take(const OptionName& option) { fill(details.option, option.name); }

void ErrorDraft::take(const OsError& error) {
  details.cause = std::make_exception_ptr(std::system_error(error.code));
  if (!kind) kind = kind_of(error.code);
}

void ErrorDraft::take(const Hint& hint) {
  fill(details.hint, hint.text);
  fill(details.option, hint.option);
}

Error ErrorDraft::finish(fmt::string_view format, fmt::format_args args) const {
  std::string problem = fmt::vformat(format, args);
  ErrorDetails all = details;
  if (earlier != nullptr) {
    fill(all.subject, earlier->subject());
    fill(all.hint, earlier->hint());
    fill(all.option, earlier->option());
    all.cause = std::make_exception_ptr(*earlier);
    // The earlier problem has named the subject in force already.
    return {earlier->kind(), problem, all};
  }
  if (!current_subject.empty()) problem.insert(0, current_subject + ": ");
  fill(all.subject, current_subject);
  return {kind.value_or(current_kind.value_or(ErrorKind::invalid_argument)), problem, all};
}

ErrorSubject::ErrorSubject(std::string subject, std::optional<ErrorKind> kind)
    : outer_(std::exchange(current_subject, std::move(subject))), outer_kind_(current_kind) {
  if (kind) current_kind = kind;
}

ErrorSubject::~ErrorSubject() {
  current_subject = std::move(outer_);
  current_kind = outer_kind_;
}

const char* in_language(const char* cpp, const char* python) {
  return CallSite::current().is_foreign() ? python : cpp;
}

std::error_code system_cause(const std::exception_ptr& exception) {
  try {
    if (exception) std::rethrow_exception(exception);
  } catch (const std::system_error& error) {
    return error.code();
  } catch (const Error& error) {
    return system_cause(error.cause());
  } catch (...) {  // NOLINT(bugprone-empty-catch)
    // It was not a system call that failed.
  }
  return {};
}

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  if (names.empty()) return "nothing";
  std::string text;
  for (std::size_t i = 0; i < names.size() && i < most; ++i) {
    text += fmt::format("{}\"{}\"", i == 0 ? "" : ", ", printable(names[i]));
  }
  if (names.size() > most) text += fmt::format(" and {} more", names.size() - most);
  return text;
}

std::string with_commas(long long number) {
  std::string text = std::to_string(number);
  const std::size_t first_digit = number < 0 ? 1 : 0;
  for (std::size_t end = text.size(); end > first_digit + 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

void detail::throw_unknown_name(const Name& name, const std::vector<std::string>& known) {
  const CallSite site(name.where);
  fail(ErrorKind::unknown_name, "there is no \"{}\" here.", name.text,
       Hint("The names are: {}.", quoted_list(known)));
}

}  // namespace lockstep
