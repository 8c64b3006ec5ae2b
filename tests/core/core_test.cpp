#include <bit>
#include <cmath>
#include <sstream>

#include "core/fail.hpp"
#include "core/threefry.hpp"
#include "core/types.hpp"
#include "lockstep/random.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

TEST(Array, BorrowedMemoryIsReadInPlaceAndNeverWritten) {
  const auto owner = std::make_shared<std::array<float, 2>>(std::array{1.F, 2.F});
  Array array = borrowed_array({f32, {2}}, owner->data(), owner);
  EXPECT_EQ(array.values().data(), owner->data());
  EXPECT_EQ(owner.use_count(), 2);
  array.mutable_values()[0] = 5;
  EXPECT_EQ(array, Array({2}, {5.F, 2.F}));
  EXPECT_EQ(owner->front(), 1);
  EXPECT_EQ(owner.use_count(), 1);
}

TEST(Array, CopiesShareUntilOneIsWritten) {
  const Array original({3}, {1.F, 2.F, 3.F});
  Array copy = original;
  EXPECT_EQ(copy.memory().data(), original.memory().data());
  copy.mutable_values()[0] = 9;
  EXPECT_EQ(original, Array({3}, {1.F, 2.F, 3.F}));
  EXPECT_EQ(copy, Array({3}, {9.F, 2.F, 3.F}));
}

TEST(Array, RowsCutAndConcatenateJoinsNumbersAndStrings) {
  const Array numbers({3, 2}, {1, 2, 3, 4, 5, 6});
  EXPECT_EQ(numbers.row(1), Array({2}, {3, 4}));
  EXPECT_EQ(concatenate({numbers.rows(2, 3), numbers.rows(0, 1)}), Array({2, 2}, {5, 6, 1, 2}));
  const Array names({2}, std::vector<std::string>{"a", "b"});
  EXPECT_EQ(concatenate({names.rows(1, 2), names}),
            Array({3}, std::vector<std::string>{"b", "a", "b"}));
}

TEST(Array, ACastThatLosesAValueIsRefused) {
  const Array big = Array::scalar(std::int64_t{1} << 31);
  EXPECT_TRUE(fails_with([&] { (void)big.cast(i32); }, {this_line(), "2147483648", "i32"}));
  EXPECT_EQ(Array({2}, {-1.9F, 2.9F}).cast(i32), Array({2}, {-1, 2}));
}

TEST(Array, MistakesNameTheCallersLine) {
  EXPECT_TRUE(fails_with([] { Array({2, 2}, {1.F}); }, {this_line(), "needs 4 values"}));
  EXPECT_TRUE(fails_with([] { (void)Array(i32, {1}).values(); }, {this_line(), "i32[1]"}));
  EXPECT_TRUE(fails_with([] { Array(f32, {1LL << 40, 1LL << 40}); }, {"too many elements"}));
}

TEST(Array, PrintsItsTypeAndValues) {
  std::ostringstream text;
  text << Array({2}, {0.1F, 2.F});
  EXPECT_EQ(text.str(), "f32[2] {0.1, 2}");
}

TEST(Named, AnUnknownNameListsTheKnownOnes) {
  const Named<int> values = {{"b", 1}, {"a", 2}};
  EXPECT_EQ(values["a"], 2);
  EXPECT_TRUE(fails_with([&] { values["c"]; }, {this_line(), R"("c")", R"("b", "a")"}));
}

TEST(Messages, NumbersAreGroupedInThousands) {
  EXPECT_EQ(with_commas(999), "999");
  EXPECT_EQ(with_commas(-811204), "-811,204");
  EXPECT_EQ(with_commas(1000000), "1,000,000");
}

// The known answers are those published with Random123.
TEST(Threefry, GivesThePublishedKnownAnswers) {
  using Words = std::array<std::uint32_t, 2>;
  const auto rotate = [](std::uint32_t word, int by) { return std::rotl(word, by); };
  EXPECT_EQ(threefry(Words{0, 0}, Words{0, 0}, rotate), (Words{0x6b200159, 0x99ba4efe}));
  EXPECT_EQ(threefry(Words{0x13198a2e, 0x03707344}, Words{0x243f6a88, 0x85a308d3}, rotate),
            (Words{0xc4923a9c, 0x483df7a0}));
}

TEST(Random, AForkDoesNotDependOnEarlierDraws) {
  Random used(5);
  used.bits();
  EXPECT_EQ(used.fork("a").bits(), Random(5).fork("a").bits());
  EXPECT_NE(used.fork("a").bits(), used.fork("b").bits());
}

TEST(Random, NormalDrawsHaveUnitVariance) {
  constexpr int count = 40000;
  Random random(1);
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < count; ++i) {
    const double value = random.normal();
    sum += value;
    squares += value * value;
  }
  // Four standard errors of each estimate.
  EXPECT_NEAR(sum / count, 0, 4 / std::sqrt(count));
  EXPECT_NEAR(squares / count, 1, 4 * std::sqrt(2.0 / count));
}

}  // namespace
}  // namespace lockstep::test
