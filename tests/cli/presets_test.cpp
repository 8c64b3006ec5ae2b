#include "cli/cli.hpp"
#include "support/pretrained.hpp"

namespace lockstep::test {
namespace {

TEST_F(Cli, APresetPrintsWhatItSettlesOnAndAFlagOfItsCanBeTurnedOff) {
  Words options = {"--preset", "best", "--weights",  write_pretrained(dir / "weights"),
                   "--size",   "32",   "--val",      images,
                   "--epochs", "2",    "--overwrite"};
  EXPECT_TRUE(ends(train(images, options), 0,
                   {"--preset best --model convnext_atto", " --keep-best --", "Keeping epoch"}));
  options.emplace_back("--keep-best=false");
  const Outcome outcome = train(images, options);
  EXPECT_TRUE(ends(outcome, 0, {" --keep-best=false "}));
  EXPECT_EQ(outcome.err.find("Keeping epoch"), std::string::npos);
  EXPECT_EQ(recipes::Run(run).options().keep_best, false);
  EXPECT_TRUE(ends(lockstep({"check", images, "--preset", "fast", "--size", "28"}), 0));
}

TEST_F(Cli, APresetWithoutItsWeightsSaysHowToGetThem) {
  EXPECT_TRUE(ends(train(images, {"--preset", "fast"}), 1, {"vit_small_patch14_dinov2.lvd142m"}));
}

}  // namespace
}  // namespace lockstep::test
