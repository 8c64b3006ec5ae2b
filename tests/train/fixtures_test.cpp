// Files that earlier versions wrote. They are never made again: a new format gets a new folder.
#include "support/testing.hpp"
#include "support/training.hpp"

namespace lockstep::test {
namespace {

// Two epochs of one step, on a weight that began as 0 and whose gradient is always -1. With SGD at
// a rate of 1 and a momentum of 0.5, the steps are 1, 1.5, 1.75 and so on.
TEST(Fixtures, ARunOfVersion1OpensAndResumes) {
  const TempDir run;
  std::filesystem::copy(LOCKSTEP_FIXTURES "/version-1", run.path(),
                        std::filesystem::copy_options::recursive);
  const Model model = load(run.path());
  const Array one({1, 1}, {1.F});
  EXPECT_EQ(model.predict(one).item(), 1 + 1.5);

  model.weights()["dense/kernel"].set_value(Array(f32, {1, 1}));
  model.compile({.optimizer = SGD({.learning_rate = 1, .momentum = 0.5}),
                 .loss = [](const Tensor& y, const Tensor&) { return -y; }});
  const History history =
      model.fit(one, one,
                {.epochs = 3,
                 .callbacks = {CsvLog(run / "history.csv")},
                 .verbose = false,
                 .checkpoints = {.folder = run / "checkpoints", .settings = {{"recipe", "tiny"}}}});
  EXPECT_EQ(model.predict(one).item(), 1 + 1.5 + 1.75);
  EXPECT_TRUE(history == (History{{{"loss", 0}}, {{"loss", -1}}, {{"loss", -2.5}}}));
  EXPECT_EQ(read_csv(run / "history.csv").size(), 1 + 3);
}

}  // namespace
}  // namespace lockstep::test
