// Preloaded into a process, this tells it that it may run on LOCKSTEP_TEST_CORES cores.
#include <sched.h>

#include <cstdlib>

// The C library's names for these parameters are reserved.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
extern "C" int sched_getaffinity(pid_t /*process*/, std::size_t size, cpu_set_t* mask) noexcept {
  const char* text = std::getenv("LOCKSTEP_TEST_CORES");
  const int cores = text != nullptr ? std::atoi(text) : 1;
  CPU_ZERO_S(size, mask);
  for (int core = 0; core < cores; ++core) CPU_SET_S(core, size, mask);
  return 0;
}
