#include "lockstep/error.hpp"

#include <utility>

#include "core/call_site.hpp"
#include "core/printable.hpp"

namespace lockstep {
namespace {

SourceLine line_to_blame(Location where) {
  const CallSite site(where);
  return CallSite::current();
}

std::string prefix_for(const SourceLine& where) {
  return where.line() == 0 ? "" : to_string(where) + ": ";
}

/// In an error about data, a line end comes from a name.
std::string shown(ErrorKind kind, const std::string& problem) {
  const bool is_about_data = kind == ErrorKind::bad_data || kind == ErrorKind::not_found ||
                             kind == ErrorKind::ambiguous || kind == ErrorKind::missing_feature ||
                             kind == ErrorKind::already_exists || kind == ErrorKind::io;
  return is_about_data ? printable(problem) : printable_lines(problem);
}

ErrorDetails shown(ErrorDetails details) {
  details.hint = printable_lines(details.hint);
  return details;
}

}  // namespace

/// Copies share it, so that copying an exception cannot throw.
struct Error::State {
  ErrorKind kind;
  std::string problem;
  ErrorDetails details;
  SourceLine where;
  std::string message = details.hint.empty() ? problem : problem + "\n  " + details.hint;
};

Error::Error(const std::string& message, Location where)
    : Error(ErrorKind::unspecified, message, {}, where) {}

Error::Error(ErrorKind kind, const std::string& problem, const ErrorDetails& details,
             Location where)
    : Error(std::make_shared<const State>(
          State{kind, shown(kind, problem), shown(details), line_to_blame(where)})) {}

Error::Error(std::shared_ptr<const State> state)
    : std::runtime_error(prefix_for(state->where) + state->message), state_(std::move(state)) {}

const char* Error::message() const noexcept { return state_->message.c_str(); }
ErrorKind Error::kind() const noexcept { return state_->kind; }
const std::string& Error::problem() const noexcept { return state_->problem; }
const std::string& Error::subject() const noexcept { return state_->details.subject; }
const std::string& Error::hint() const noexcept { return state_->details.hint; }
const std::string& Error::option() const noexcept { return state_->details.option; }
std::exception_ptr Error::cause() const noexcept { return state_->details.cause; }
const char* Error::file() const noexcept { return state_->where.file_name(); }
int Error::line() const noexcept { return static_cast<int>(state_->where.line()); }

}  // namespace lockstep
