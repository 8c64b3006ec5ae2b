#include "lockstep/ops.hpp"
#include "lockstep/variable.hpp"
#include "support/strategies.hpp"

namespace lockstep::conformance {
namespace {

LOCKSTEP_ON_EACH_STRATEGY(Variables);

Array pair(float a, float b) { return {{2}, {a, b}}; }

TEST_P(Variables, AReadSeesTheStepsEarlierWrites) {
  const Variable v("v", pair(1, 2));
  const Function step = strategy.function([&](const Tensors&) -> Tensors {
    v.assign(v + 1);
    const Tensor between = v.read();
    v.assign(v * 10);
    return {{"between", between}, {"after", v.read()}};
  });
  const Arrays first = step();
  EXPECT_EQ(step()["between"], pair(21, 31));
  EXPECT_EQ(first["between"], pair(2, 3));
  EXPECT_EQ(first["after"], pair(20, 30));
  EXPECT_EQ(v.value(), pair(210, 310));
}

TEST_P(Variables, TwoCanBeSwapped) {
  const Variable a("a", pair(1, 2));
  const Variable b("b", pair(3, 4));
  eval([&](const Tensors&) -> Tensors {
    const Tensor old = a.read();
    a.assign(b);
    b.assign(old);
    return {};
  });
  EXPECT_EQ(a.value(), pair(3, 4));
  EXPECT_EQ(b.value(), pair(1, 2));
}

TEST_P(Variables, EachOfTwoCanBeComputedFromTheOthersOldValue) {
  // Whole vectors, which a back end is most likely to write where they lie.
  const auto filled = [](float value) { return Array({64}, std::vector(64, value)); };
  const Variable a("a", filled(5));
  const Variable b("b", filled(3));
  eval([&](const Tensors&) -> Tensors {
    const Tensor total = a + b;
    const Tensor difference = a - b;
    a.assign(total);
    b.assign(difference);
    return {};
  });
  EXPECT_EQ(a.value(), filled(8));
  EXPECT_EQ(b.value(), filled(2));
}

TEST_P(Variables, OneValueCanBeWrittenToTwoThatThenStayApart) {
  const Variable a("a", pair(1, 2));
  const Variable b("b", pair(0, 0));
  eval([&](const Tensors&) -> Tensors {
    const Tensor doubled = a * 2;
    a.assign(doubled);
    b.assign(doubled);
    return {};
  });
  eval([&](const Tensors&) -> Tensors {
    a.assign(a + 1);
    return {};
  });
  EXPECT_EQ(a.value(), pair(3, 5));
  EXPECT_EQ(b.value(), pair(2, 4));
}

TEST_P(Variables, TheValueFromBeforeAWriteCanBeReturned) {
  const Variable v("v", pair(1, 2));
  const Function step = strategy.function([&](const Tensors&) -> Tensors {
    const Tensor old = v.read();
    v.assign(old + 1);
    return {{"old", old}, {"row", reshape(old, {1, 2})}};
  });
  EXPECT_EQ(step()["old"], pair(1, 2));
  EXPECT_EQ(step()["row"], pair(2, 3).reshape({1, 2}));
  EXPECT_EQ(v.value(), pair(3, 4));
}

TEST_P(Variables, ARearrangementOfItselfCanBeAssigned) {
  constexpr int size = 304;
  Array start(i32, {size, size});
  Array expected = start;
  const auto before = start.mutable_values<std::int32_t>();
  const auto after = expected.mutable_values<std::int32_t>();
  for (int i = 0; i < size * size; ++i) {
    before[i] = i;
    after[i] = i + i % size * size + i / size;
  }
  const Variable v("v", start);
  eval([&](const Tensors&) -> Tensors {
    v.assign(v + transpose(v));
    return {};
  });
  EXPECT_EQ(v.value(), expected);
}

TEST_P(Variables, ArraysOnTheHostAreNotChangedByLaterSteps) {
  const Array initial = pair(1, 2);
  const Variable v("v", initial);
  const Function step = strategy.function([&](const Tensors& inputs) -> Tensors {
    v.assign(v + inputs["x"]);
    return {};
  });
  step({{"x", initial}});
  const Array seen = v.value();
  step({{"x", seen}});
  EXPECT_EQ(initial, pair(1, 2));
  EXPECT_EQ(seen, pair(2, 4));
  EXPECT_EQ(v.value(), pair(4, 8));
}

TEST_P(Variables, AnInputOrANumberOfAnyDTypeCanBeAssigned) {
  for (const DType dtype : {f32, i32, u32, u8, boolean}) {
    const Array input = Array({3}, {1, 0, 1}).cast(dtype);
    const Variable copy("copy", Array(dtype, {3}));
    const Variable ones("ones", Array(dtype, {3}));
    const auto body = [&](const Tensors& inputs) -> Tensors {
      copy.assign(inputs["x"]);
      ones.assign(1);
      return {};
    };
    eval(body, {{"x", input}});
    EXPECT_EQ(copy.value(), input);
    EXPECT_EQ(ones.value(), Array({3}, {1, 1, 1}).cast(dtype));
  }
}

TEST_P(Variables, GradientDescentMovesOneByItsGradientOverTheWholeBatch) {
  const Variable w("w", pair(1, 2));
  const auto body = [&](const Tensors& inputs) -> Tensors {
    w.assign(w - gradients(sum(inputs["x"] * square(w)), {w})[0].value);
    return {};
  };
  eval(body, {{"x", Array({3, 2}, {1.F, 2.F, 3.F, 4.F, 5.F, 6.F})}});
  EXPECT_EQ(w.value(), pair(1 - 2 * 1 * 9, 2 - 2 * 2 * 12));
}

TEST_P(Variables, ARandomStreamGivesNewKeysAtEachUseAndTheSameAfterAReset) {
  const RandomStream stream(7);
  const Function step = strategy.function([&](const Tensors&) -> Tensors {
    return {{"a", stream.next_key()}, {"b", stream.next_key()}};
  });
  const Arrays first = step();
  EXPECT_NE(first["a"], first["b"]);
  EXPECT_NE(step()["a"], first["a"]);
  stream.reset(7);
  EXPECT_TRUE(step() == first);
}

}  // namespace
}  // namespace lockstep::conformance
