// What a front end in another language relies on: the log sink, signals, and its own lines.
#include <algorithm>
#include <chrono>
#include <csignal>
#include <thread>

#include "core/call_site.hpp"
#include "support/errors.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

class Sink : public ::testing::Test {
 protected:
  void SetUp() override {
    model.compile(sgd_options());
    set_log_sink([this](const LogMessage& message) { messages.push_back(message); });
  }
  void TearDown() override { set_log_sink({}); }

  const Model model = smooth_model();
  std::vector<LogMessage> messages;
  /// Makes each step long enough for the bar to be redrawn.
  const Callback slow{.after_step = [](FitProgress&) {
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
  }};
};

TEST_F(Sink, GetsTheBarAndTheScoresAndStandardErrorStaysEmpty) {
  ::testing::internal::CaptureStderr();
  model.fit(pictures(20), {.batch_size = 10, .callbacks = {slow}});
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), "");
  ASSERT_GE(messages.size(), 2);
  const LogMessage& bar = messages.end()[-2];
  EXPECT_EQ(bar.level, LogLevel::progress);
  EXPECT_TRUE(bar.text.starts_with("epoch 1/1 [============] 2/2")) << bar.text;
  EXPECT_EQ(bar.fraction, 1);
  EXPECT_EQ(messages.back().level, LogLevel::info);
  EXPECT_TRUE(messages.back().text.starts_with("epoch 1/1 took")) << messages.back().text;
}

TEST_F(Sink, IsToldThatTheBarHasEndedWhenAFitThrows) {
  const Callback broken{.after_step = [](FitProgress& at) {
    if (at.step == 2) throw Error("it broke.");
  }};
  EXPECT_THROW(model.fit(pictures(40), {.batch_size = 10, .callbacks = {slow, broken}}), Error);
  ASSERT_GE(messages.size(), 2);
  EXPECT_EQ(messages.end()[-2].fraction, 0.5);
  EXPECT_EQ(messages.back().level, LogLevel::progress);
  EXPECT_EQ(messages.back().text, "");
}

TEST_F(Sink, GetsADamagedCheckpointAsAWarning) {
  const TempDir folder;
  const FitOptions options{.verbose = false, .checkpoints = {.folder = folder.path()}};
  model.fit(pictures(8), options);
  std::filesystem::path latest;
  for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
    if (entry.path().extension() == ".safetensors") latest = std::max(latest, entry.path());
  }
  write_text(latest, "torn");
  model.fit(pictures(8), options);
  ASSERT_EQ(messages.size(), 1);
  EXPECT_EQ(messages[0].level, LogLevel::warning);
  EXPECT_TRUE(messages[0].text.starts_with("The checkpoint " + latest.string() + " is damaged"));
}

TEST_F(Sink, MayThrowAndTakingItAwayBringsStandardErrorBack) {
  const auto show = [] {
    (void)eval([](const Tensor& x) { return print("x", x), x; }, Array::scalar(1.F));
  };
  show();
  ASSERT_EQ(messages.size(), 1);
  set_log_sink([](const LogMessage&) { throw std::logic_error("a bug"); });
  EXPECT_NO_THROW(show());
  set_log_sink({});
  ::testing::internal::CaptureStderr();
  show();
  EXPECT_EQ(::testing::internal::GetCapturedStderr(), messages[0].text + "\n");
}

TEST(SignalsDeathTest, HandlersComeOnlyOnRequestAndReplaceNone) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto is_caught = [](int signal) {
    struct sigaction action{};
    sigaction(signal, nullptr, &action);
    return action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN;
  };
  const auto probe = [&] {
    std::signal(SIGABRT, SIG_DFL);
    std::signal(SIGILL, SIG_IGN);
    (void)smooth_model().predict(pictures(4));
    if (is_caught(SIGABRT)) std::_Exit(1);
    report_fatal_signals();
    std::_Exit(is_caught(SIGABRT) && !is_caught(SIGILL) ? 0 : 2);
  };
  EXPECT_EXIT(probe(), ::testing::ExitedWithCode(0), "");
}

/// As a binding would do around each call into the library.
template <class Call>
auto at_line(std::uint32_t line, const Call& call) {
  const CallSite site(SourceLine::foreign("train.py", line));
  return call();
}

TEST(ForeignLine, ALateErrorNamesTheLineThatWasTracedAndNotTheCall) {
  const Function checked = Strategy().function([](const Tensors& in) -> Tensors {
    at_line(7, [&] { check(in["x"] > 0, "x is {}.", in["x"]); });
    return {};
  });
  const Function searched =
      Strategy("cpu", {.debug_nans = true}).function([](const Tensors& in) -> Tensors {
        return {{"y", at_line(9, [&] { return sqrt(in["x"]); }) + 1}};
      });
  const auto error_of = [](const Function& step) {
    return error_from([&] { at_line(40, [&] { return step({{"x", Array::scalar(-1.F)}}); }); });
  };
  EXPECT_STREQ(error_of(checked).what(), "train.py:7: x is -1.");
  const Error nan = error_of(searched);
  EXPECT_EQ(nan.kind(), ErrorKind::numerical);
  EXPECT_STREQ(nan.file(), "train.py");
  EXPECT_EQ(nan.line(), 9);
}

TEST(ForeignLine, AMapsErrorNamesTheLineThatAddedIt) {
  const auto refuse = [](const Arrays&) -> Arrays { throw Error("blank"); };
  const data::Dataset dataset = at_line(3, [&] { return data::arrays(pictures(4)).map(refuse); });
  EXPECT_STREQ(error_from([&] { (void)dataset.batch(4).pass(0)[0].read(); }).what(),
               "train.py:3: row 0: blank");
}

TEST(Kinds, ALossThatIsNotFiniteIsNumericalAndHasItsHintApart) {
  const Model model = smooth_model();
  EXPECT_EQ(error_from([&] { model.fit(pictures(8)); }).kind(), ErrorKind::invalid_state);
  CompileOptions options = sgd_options();
  options.optimizer = SGD({.learning_rate = 1e30});
  model.compile(options);
  const Error error = error_from([&] { model.fit(pictures(8), {.epochs = 9, .verbose = false}); });
  EXPECT_EQ(error.kind(), ErrorKind::numerical);
  EXPECT_TRUE(error.hint().starts_with("Lower the learning rate")) << error.hint();
}

}  // namespace
}  // namespace lockstep::test
