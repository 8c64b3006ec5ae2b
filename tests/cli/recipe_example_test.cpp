#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

TEST_F(Cli, TheRecipeExampleWritesTheBytesThatTrainAndPredictWrite) {
  for (const std::string& data : {std::string(LOCKSTEP_EXAMPLES "/iris.csv"), images}) {
    fs::remove_all(run);
    fs::remove_all(dir / "own");
    ASSERT_TRUE(ends(train(data, {"--val-split", "0.2"}), 0));
    ASSERT_TRUE(ends(lockstep({"predict", run, data, "--probabilities", "--out", at("p.csv")}), 0));
    ASSERT_TRUE(ends(run_process({LOCKSTEP_RECIPE, data, at("own"), data, at("own.csv")}), 0));
    EXPECT_TRUE(read_text(dir / "own/weights.safetensors") == weights());
    EXPECT_EQ(read_text(dir / "own/config.json"), read_text(dir / "run/config.json"));
    EXPECT_EQ(read_text(dir / "own.csv"), read_text(dir / "p.csv"));
  }
}

}  // namespace
}  // namespace lockstep::test
