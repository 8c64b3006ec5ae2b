#include "lockstep/interrupt.hpp"

#include <atomic>
#include <thread>

#include "support/errors.hpp"
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

class Interrupt : public ::testing::Test {
 protected:
  static Model compiled() {
    Model model = smooth_model();
    model.compile(sgd_options());
    return model;
  }

  /// Runs `call` with a request that comes at the third question, and counts the rows it read.
  int rows_read_by(const std::function<void(const data::Dataset&)>& call) const {
    int rows = 0;
    int questions = 0;
    const auto count = [&](const Arrays& example) { return ++rows, example; };
    const data::Dataset batches =
        data::arrays(examples).map(count).batch(10).prefetch({.batches = 0, .threads = 1});
    const InterruptScope scope([&] { return ++questions == 3; });
    EXPECT_EQ(error_from([&] { call(batches); }).kind(), ErrorKind::interrupted);
    return rows;
  }

  const Model model = compiled();
  const Arrays examples = pictures(60);
};

TEST_F(Interrupt, EvaluateAndPredictEndBeforeTheNextStepAndThenGiveTheSameResults) {
  const Scores scores = model.evaluate(examples, {.batch_size = 10});
  const Arrays outputs = model.predict(examples, {.batch_size = 10});
  EXPECT_EQ(rows_read_by([&](const auto& batches) { (void)model.evaluate(batches); }), 20);
  EXPECT_EQ(rows_read_by([&](const auto& batches) { (void)model.predict(batches); }), 20);
  EXPECT_EQ(model.evaluate(examples, {.batch_size = 10}), scores);
  EXPECT_EQ(model.predict(examples, {.batch_size = 10}), outputs);
}

TEST_F(Interrupt, AnotherThreadEndsAFitThatWouldGoOnForEver) {
  std::atomic<bool> has_begun = false;
  std::atomic<bool> stop = false;
  const std::jthread other([&] {
    has_begun.wait(false);
    stop = true;
  });
  const Callback begin{.after_step = [&](FitProgress&) {
    has_begun = true;
    has_begun.notify_one();
  }};
  const InterruptScope scope([&] { return stop.load(); });
  const FitOptions options{.epochs = INT32_MAX, .callbacks = {begin}, .verbose = false};
  EXPECT_EQ(error_from([&] { model.fit(examples, options); }).kind(), ErrorKind::interrupted);
}

TEST_F(Interrupt, AFitWithCheckpointsGoesOnToTheBitsOfAnUnbrokenOne) {
  const data::Dataset batches = augmented_pictures(60, 20);
  FitOptions options{.epochs = 2, .validation = examples, .verbose = false};
  const History history = model.fit(batches, options);
  // The first question comes before any step. Each epoch then has 3 steps, and 3 of validation.
  for (const int question : {3, 6}) {
    const TempDir folder;
    options.checkpoints.folder = folder.path();
    int asked = 0;
    const InterruptScope scope([&] { return ++asked == question; });
    EXPECT_EQ(error_from([&] { compiled().fit(batches, options); }).kind(), ErrorKind::interrupted);
    int steps = 0;
    FitOptions counting = options;
    counting.callbacks = {{.after_step = [&](FitProgress&) { ++steps; }}};
    const Model resumed = compiled();
    EXPECT_EQ(resumed.fit(batches, counting), history);
    EXPECT_EQ(values_of(resumed), values_of(model));
    EXPECT_EQ(steps, question == 3 ? 4 : 3);
  }
}

TEST_F(Interrupt, ARequestThatIsThereAlreadyLeavesTheWeightsUntouched) {
  const Arrays before = values_of(model);
  const InterruptScope outer([] { return true; });
  const InterruptScope inner([] { return false; });
  EXPECT_EQ(error_from([&] { model.fit(examples); }).kind(), ErrorKind::interrupted);
  EXPECT_EQ(values_of(model), before);
}

TEST_F(Interrupt, AScopeLeavesOtherThreadsAlone) {
  const InterruptScope scope([] { return true; });
  std::jthread([&] { EXPECT_NO_THROW((void)model.predict(examples)); }).join();
}

}  // namespace
}  // namespace lockstep::test
