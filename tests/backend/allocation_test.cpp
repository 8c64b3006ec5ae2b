// Watches the heap: through AddressSanitizer's hook where that owns `malloc`, and else by standing
// in front of the C library's functions, which `new` and oneDNN call too.
#include <atomic>
#include <cerrno>
#include <cstdlib>

#include "lockstep/ops.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/variable.hpp"
#include "support/testing.hpp"

#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define LOCKSTEP_ASAN
#endif
#endif

namespace {

/// Far above a step's lists of names and shapes, and far below the tensors of these tests.
constexpr std::size_t large = 16 << 10;
std::atomic<int> large_allocations = 0;

void note_allocation(std::size_t size) {
  if (size >= large) ++large_allocations;
}

}  // namespace

#if defined(__SANITIZE_ADDRESS__) || defined(LOCKSTEP_ASAN)
constexpr bool heap_is_watched = true;

extern "C" [[gnu::visibility("default")]] void __sanitizer_malloc_hook(
    const volatile void* /*memory*/, std::size_t size) {
  note_allocation(size);
}
#elif defined(__GLIBC__)
constexpr bool heap_is_watched = true;

extern "C" {
void* __libc_malloc(std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

void* malloc(std::size_t size) noexcept {
  note_allocation(size);
  return __libc_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
  note_allocation(size);
  return __libc_memalign(alignment, size);
}

int posix_memalign(void** memptr, std::size_t alignment, std::size_t size) noexcept {
  *memptr = aligned_alloc(alignment, size);
  return *memptr != nullptr ? 0 : ENOMEM;
}
}
#else
constexpr bool heap_is_watched = false;
#endif

namespace lockstep::test {
namespace {

/// The large allocations in three steps after the first.
int steady_allocations(std::int64_t channels) {
  const Variable kernel("kernel", uniform({3, 3, channels, 32}, 1, -0.1, 0.1));
  const Variable moment("moment", Array(f32, kernel.shape()));
  const Arrays inputs = {{"x", uniform({8, 16, 16, channels}, 2)}};
  const Function step = Strategy("cpu", {.threads = 3}).function([&](const Tensors& in) -> Tensors {
    const Tensor y = conv2d(in["x"], kernel, {.padding = same});
    const Tensor loss = mean(max_pool2d(relu(y - mean(y, {0, 1, 2})), 2));
    moment.assign(0.9 * moment + gradients(loss, {kernel})[0].value);
    kernel.assign(kernel - 0.01 * moment);
    return {{"loss", loss}};
  });
  const auto allocations_in = [&](int steps) {
    const int before = large_allocations;
    for (int i = 0; i < steps; ++i) step(inputs);
    return large_allocations - before;
  };
  EXPECT_GT(allocations_in(1), 0) << "the arena itself went unnoticed";
  return allocations_in(3);
}

TEST(Allocation, ASteadyStepAsksTheHeapForNoTensor) {
  LOCKSTEP_NEEDS(heap_is_watched, "glibc or AddressSanitizer");
  EXPECT_EQ(steady_allocations(16), 0);
  EXPECT_EQ(steady_allocations(32), 0) << "with Winograd's algorithm";
}

}  // namespace
}  // namespace lockstep::test
