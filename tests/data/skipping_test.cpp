// Which exceptions of a user's function count as a bad example, and which reach the caller.
#include "data/skipping.hpp"

#include <atomic>
#include <cerrno>

#include "core/fail.hpp"
#include "data/streams.hpp"
#include "lockstep/interrupt.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

struct OwnFailure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct OwnError : Error {
  using Error::Error;
};

/// Forty examples, slow enough for worker threads, with a map that calls `act` on example 29.
data::Dataset failing_with(const std::function<void(const Arrays&)>& act, bool skip = true) {
  const auto get = [](std::int64_t n) { return Arrays{{"n", Array::scalar(static_cast<int>(n))}}; };
  const auto map = [act](Arrays example) {
    if (example["n"].item() == 29) act(example);
    return slowly(std::move(example));
  };
  return data::from_function(40, get, {.skip_bad_records = skip}).map(map);
}

template <class Thrown>
void expect_to_reach_the_caller(const Thrown& thrown) {
  const data::Dataset dataset = failing_with([&](const Arrays&) { throw Thrown(thrown); });
  for (const int threads : {1, 4}) {
    EXPECT_THROW(stream(dataset.batch(8).prefetch({.threads = threads})), Thrown);
  }
  EXPECT_THROW(data::without_bad_examples(dataset), Thrown);
  EXPECT_THROW((void)dataset.filter([](const Arrays&) { return true; }), Thrown);
  EXPECT_EQ(dataset.skipped(), Strings());
}

Strings skipped_by(const std::function<void(const Arrays&)>& act) {
  const data::Dataset dataset = failing_with(act);
  EXPECT_EQ(data::without_bad_examples(dataset).examples(), 39);
  EXPECT_EQ(stream(dataset.batch(8)).size(), 40);
  return dataset.skipped();
}

TEST(Skipping, ABugInAMapReachesTheCallerWithItsOwnType) {
  expect_to_reach_the_caller(std::logic_error("a bug"));
  expect_to_reach_the_caller(std::out_of_range("a bug"));
  expect_to_reach_the_caller(OwnFailure("a bug"));
  expect_to_reach_the_caller(std::bad_alloc());
  expect_to_reach_the_caller(7);
}

TEST(Skipping, ABugInASourceOrAFilterReachesTheCallerToo) {
  const auto get = [](std::int64_t) -> Arrays { throw OwnFailure("a bug"); };
  const auto keep = [](const Arrays&) -> bool { throw OwnFailure("a bug"); };
  EXPECT_THROW(stream(data::from_function(4, get, {true}).batch(2)), OwnFailure);
  EXPECT_THROW((void)failing_with([](const Arrays&) {}).filter(keep), OwnFailure);
}

TEST(Skipping, MisuseOfTheLibraryInAMapIsNotSkippedAndNamesTheExample) {
  const data::Dataset dataset =
      failing_with([](const Arrays& example) { (void)example["n"].values<float>(); });
  const Error error = error_from([&] { stream(dataset.batch(8)); });
  EXPECT_EQ(error.kind(), ErrorKind::wrong_type);
  EXPECT_EQ(error.subject(), "example 29");
  EXPECT_EQ(error.hint(), "Use its own element type, or cast() it first.");
}

TEST(Skipping, AMapMarksABadExampleWithAnErrorOrAPlainRuntimeError) {
  const Strings expected = {"example 29: blank"};
  EXPECT_EQ(skipped_by([](auto&) { throw Error(ErrorKind::bad_data, "blank", {.hint = "Mend."}); }),
            expected);
  EXPECT_EQ(skipped_by([](auto&) { throw Error("blank"); }), expected);
  EXPECT_EQ(skipped_by([](auto&) { throw OwnError("blank"); }), expected);
  EXPECT_EQ(skipped_by([](auto&) { throw std::runtime_error("blank"); }), expected);
}

TEST(Skipping, ARecordThatLacksAFeatureIsABadExample) {
  EXPECT_EQ(skipped_by([](const Arrays& example) { (void)example["label"]; }),
            Strings{"example 29: there is no \"label\" here."});
}

TEST(Skipping, AFileThatMayNotBeReadIsSkippedButALackOfDescriptorsIsNot) {
  EXPECT_EQ(skipped_by([](auto&) { fail("no.", OsError(EACCES)); }), Strings{"example 29: no."});
  const data::Dataset starved = failing_with([](auto&) { fail("no.", OsError(EMFILE)); });
  EXPECT_EQ(error_from([&] { stream(starved.batch(8)); }).kind(), ErrorKind::io);
}

TEST(Skipping, WhenItIsOffAUsersOwnErrorKeepsItsClass) {
  EXPECT_THROW(stream(failing_with([](auto&) { throw OwnError("blank"); }, false).batch(8)),
               OwnError);
}

TEST(Skipping, AnInterruptEndsAScanEarlyAndIsNoBadExample) {
  std::atomic<int> read = 0;
  const auto get = [&](std::int64_t) { return ++read, slowly({{"n", Array::scalar(0)}}); };
  const data::Dataset dataset = data::from_function(100'000, get, {.skip_bad_records = true});
  const InterruptScope scope([&] { return read > 0; });
  EXPECT_EQ(error_from([&] { data::without_bad_examples(dataset); }).kind(),
            ErrorKind::interrupted);
  EXPECT_LT(read, 100'000);
  EXPECT_EQ(dataset.skipped(), Strings());
}

}  // namespace
}  // namespace lockstep::test
