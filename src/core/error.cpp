#include "lockstep/error.hpp"

#include <utility>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "lockstep/named.hpp"

namespace lockstep {
namespace {

thread_local std::string current_subject;

std::string prefix_for(Location where) {
  const CallSite site(where);
  const std::string line = to_string(CallSite::current());
  return line.empty() ? line : line + ": ";
}

}  // namespace

Error::Error(const std::string& message, Location where) : Error(prefix_for(where), message) {}

Error::Error(const std::string& prefix, const std::string& message)
    : std::runtime_error(prefix + message), prefix_length_(prefix.size()) {}

void throw_formatted(fmt::string_view format, fmt::format_args args) {
  throw Error((current_subject.empty() ? "" : current_subject + ": ") + fmt::vformat(format, args));
}

ErrorSubject::ErrorSubject(std::string subject)
    : outer_(std::exchange(current_subject, std::move(subject))) {}

ErrorSubject::~ErrorSubject() { current_subject = std::move(outer_); }

std::string quoted_list(const std::vector<std::string>& names) {
  constexpr std::size_t most = 12;
  if (names.empty()) return "nothing";
  std::string text;
  for (std::size_t i = 0; i < names.size() && i < most; ++i) {
    text += fmt::format("{}\"{}\"", i == 0 ? "" : ", ", names[i]);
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
  fail("there is no \"{}\" here.\n  The names are: {}.", name.text, quoted_list(known));
}

}  // namespace lockstep
