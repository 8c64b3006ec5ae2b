// Preloaded into a process, this sends it SIGKILL at an exact moment: before its nth write to a
// file, by LOCKSTEP_KILL_AT_WRITE, or after its nth rename, by LOCKSTEP_KILL_AT_RENAME.
#include <dlfcn.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <cstdlib>

namespace {

void count(std::atomic<long>& calls, const char* variable) {
  const char* moment = std::getenv(variable);
  if (moment != nullptr && ++calls == std::atol(moment)) std::raise(SIGKILL);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
extern "C" ssize_t write(int descriptor, const void* data, std::size_t size) {
  static const auto real = reinterpret_cast<decltype(&write)>(dlsym(RTLD_NEXT, "write"));
  static std::atomic<long> calls = 0;
  if (descriptor > 2) count(calls, "LOCKSTEP_KILL_AT_WRITE");
  return real(descriptor, data, size);
}

extern "C" int rename(const char* from, const char* to) noexcept {
  static const auto real = reinterpret_cast<decltype(&rename)>(dlsym(RTLD_NEXT, "rename"));
  static std::atomic<long> calls = 0;
  const int result = real(from, to);
  count(calls, "LOCKSTEP_KILL_AT_RENAME");
  return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
