#include "backend/cpu/team.hpp"

#include <gtest/gtest.h>

#include <vector>

#include "backend/cpu/gemm/f32_gemm.hpp"

namespace lockstep::test {
namespace {

using backend::cpu::FlushDenormals;
using backend::cpu::TeamSize;

constexpr std::int64_t side = 128;
/// Its square is a denormal float, and so is the sum of `side` of those.
constexpr float tiny = 0x1p-70F;

/// The product of two square matrices of tiny values, of which each thread takes a share.
std::vector<float> tiny_product(int threads) {
  const TeamSize team(threads);
  const backend::cpu::F32Gemm product(side, side, side, threads);
  const std::vector<float> factor(side * side, tiny);
  std::vector<float> result(side * side, 1);
  std::vector<std::byte> scratch(product.scratch_size());
  product.run({side, side, side, {factor.data(), side}, {factor.data(), side}, result.data(), side},
              scratch.data());
  return result;
}

#if defined(__SSE__)
TEST(Team, FlushesDenormalsDuringAStepAloneThoughItsThreadsAreReplaced) {
  {
    const FlushDenormals flush(4);
    // OpenMP ends the threads that a smaller team leaves out, and starts others for a larger one.
    for (const int threads : {4, 2, 4}) {
      EXPECT_EQ(tiny_product(threads), std::vector<float>(side * side, 0));
    }
  }
  EXPECT_EQ(tiny_product(4), std::vector<float>(side * side, 0x1p-133F));
}
#endif

}  // namespace
}  // namespace lockstep::test
