#include "core/call_site.hpp"

#include <mutex>
#include <set>

namespace lockstep {
namespace {

thread_local SourceLine innermost;

bool is_users_line(const SourceLine& where) {
  static constexpr std::string_view this_file = Location::current().file_name();
  static constexpr std::string_view library = this_file.substr(0, this_file.rfind("core/"));
  if (where.line() == 0) return false;
  // `emplace` and `make_shared` fill in a defaulted location with a line of the standard library's.
  const std::string_view file = where.file_name();
  return where.is_foreign() ||
         (!file.starts_with(library) && file.find("/include/c++/") == std::string_view::npos);
}

}  // namespace

SourceLine SourceLine::foreign(std::string_view file, std::uint32_t line) {
  static std::mutex mutex;
  // Never destroyed, since a static model's nodes may point into it.
  static auto* const names = new std::set<std::string, std::less<>>;
  const std::scoped_lock lock(mutex);
  const auto known = names->find(file);
  SourceLine result;
  result.file_ = (known != names->end() ? known : names->emplace(file).first)->c_str();
  result.line_ = line;
  result.is_foreign_ = true;
  return result;
}

CallSite::CallSite(Location where) : outer_(innermost) {
  if (!outer_.is_foreign() && is_users_line(where)) innermost = where;
}

CallSite::CallSite(SourceLine where) : outer_(innermost) {
  if (is_users_line(where)) innermost = where;
}

CallSite::~CallSite() { innermost = outer_; }

SourceLine CallSite::current() { return innermost; }

std::string to_string(const SourceLine& where) {
  if (where.line() == 0) return {};
  return std::string(where.file_name()) + ":" + std::to_string(where.line());
}

}  // namespace lockstep
