#include <cerrno>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"

namespace lockstep::test {
namespace {

[[noreturn]] void fail_on_record() {
  fail(ErrorKind::bad_data, "{} is cut short.", Subject("record 57"),
       Hint("Copy it again, or pass {}.", OptionName("skip_bad_records")));
}

TEST(Error, HoldsItsPartsApartAndJoinsThemInItsMessage) {
  const Error error = error_from(fail_on_record);
  EXPECT_EQ(error.kind(), ErrorKind::bad_data);
  EXPECT_EQ(error.problem(), "record 57 is cut short.");
  EXPECT_EQ(error.subject(), "record 57");
  EXPECT_EQ(error.hint(), "Copy it again, or pass .skip_bad_records.");
  EXPECT_EQ(error.option(), "skip_bad_records");
  EXPECT_EQ(error.cause(), nullptr);
  EXPECT_STREQ(error.message(),
               "record 57 is cut short.\n  Copy it again, or pass .skip_bad_records.");
}

TEST(Error, MadeFromAMessageKeepsItWholeBehindTheUsersLine) {
  const auto [error, line] = std::pair(Error("it broke.\n  Mend it."), this_line());
  EXPECT_EQ(error.kind(), ErrorKind::unspecified);
  EXPECT_STREQ(error.message(), "it broke.\n  Mend it.");
  EXPECT_EQ(error.what(), line + " it broke.\n  Mend it.");
  EXPECT_EQ(fmt::format("{}:{}:", error.file(), error.line()), line);
}

TEST(Error, AFrontEndSpellsTheOptionsInItsOwnWay) {
  const auto choose = [] { fail("two fit.", Hint("Pass {}.", OptionName("label", "NAME"))); };
  set_option_spelling([](const auto& name, const auto& value) { return name + "=" + value; });
  const Error error = error_from(choose);
  EXPECT_EQ(set_option_spelling({})("a", "b"), "a=b");
  EXPECT_EQ(error.hint(), "Pass label=NAME.");
  EXPECT_EQ(error.option(), "label");
  EXPECT_EQ(error_from(choose).hint(), "Pass .label = NAME.");
}

TEST(Error, AFailedSystemCallGivesTheKindAndTheCause) {
  const auto open = [](int number) {
    return error_from([&] { fail("cannot open {}: {}.", Subject("a.csv"), OsError(number)); });
  };
  EXPECT_EQ(open(ENOENT).kind(), ErrorKind::not_found);
  EXPECT_EQ(open(EACCES).kind(), ErrorKind::io);
  try {
    std::rethrow_exception(open(EACCES).cause());
  } catch (const std::system_error& cause) {
    EXPECT_EQ(cause.code(), std::errc::permission_denied);
  }
}

TEST(Error, SayingMoreKeepsTheKindAndTheHintAndChainsTheCause) {
  const Error first = error_from(fail_on_record);
  const Error second = error_from([&] { fail_from(first, "in a.tfrec, {}", first.problem()); });
  EXPECT_EQ(second.problem(), "in a.tfrec, record 57 is cut short.");
  EXPECT_EQ(second.kind(), ErrorKind::bad_data);
  EXPECT_EQ(second.hint(), first.hint());
  EXPECT_EQ(second.option(), "skip_bad_records");
  EXPECT_STREQ(error_from([&] { std::rethrow_exception(second.cause()); }).what(), first.what());
}

TEST(Error, ASubjectInForceNamesItselfAndGivesTheDefaultKind) {
  const auto plain = [] { fail("it is empty."); };
  {
    const ErrorSubject subject("a.csv", ErrorKind::bad_data);
    const Error error = error_from(plain);
    EXPECT_EQ(error.problem(), "a.csv: it is empty.");
    EXPECT_EQ(error.subject(), "a.csv");
    EXPECT_EQ(error.kind(), ErrorKind::bad_data);
    EXPECT_EQ(error_from([] { fail(ErrorKind::io, "no."); }).kind(), ErrorKind::io);
  }
  EXPECT_EQ(error_from(plain).kind(), ErrorKind::invalid_argument);
}

TEST(CallSite, AForeignLineIsBlamedInPlaceOfTheBindingsOwn) {
  const auto call = [] { (void)Array(f32, {2}).reshape({3}); };
  {
    const CallSite site(SourceLine::foreign(std::string("a notebook's cell") + ".py", 12));
    const Error error = error_from(call);
    EXPECT_TRUE(std::string(error.what()).starts_with("a notebook's cell.py:12: ")) << error.what();
    EXPECT_EQ(error.line(), 12);
  }
  EXPECT_STREQ(error_from(call).file(), __FILE__);
}

}  // namespace
}  // namespace lockstep::test
