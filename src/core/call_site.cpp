#include "core/call_site.hpp"

#include <string_view>

namespace lockstep {
namespace {

thread_local Location innermost;

bool is_users_line(const Location& where) {
  static constexpr std::string_view this_file = Location::current().file_name();
  static constexpr std::string_view library = this_file.substr(0, this_file.rfind("core/"));
  // `emplace` and `make_shared` fill in a defaulted location with a line of the standard library's.
  const std::string_view file = where.file_name();
  return where.line() != 0 && !file.starts_with(library) &&
         file.find("/include/c++/") == std::string_view::npos;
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
