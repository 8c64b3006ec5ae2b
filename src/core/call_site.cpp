#include "core/call_site.hpp"

#include <string_view>

namespace lockstep {
namespace {

thread_local Location innermost;

bool is_users_line(const Location& where) {
  static constexpr std::string_view this_file = Location::current().file_name();
  static constexpr std::string_view library = this_file.substr(0, this_file.rfind("core/"));
  return where.line() != 0 && !std::string_view(where.file_name()).starts_with(library);
}

}  // namespace

CallSite::CallSite(Location where) : outer_(innermost) {
  if (is_users_line(where)) innermost = where;
}

CallSite::~CallSite() { innermost = outer_; }

Location CallSite::current() { return innermost; }

std::string to_string(const Location& where) {
  if (where.line() == 0) return {};
  return std::string(where.file_name()) + ":" + std::to_string(where.line());
}

}  // namespace lockstep
