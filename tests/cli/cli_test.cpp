#include "cli/cli.hpp"

#include "support/timm.hpp"

namespace lockstep::test {
namespace {

TEST_F(Cli, TrainsScoresAndPredictsFromClassFolders) {
  const Outcome trained = train(images, {"--val", images});
  ASSERT_TRUE(
      ends(trained, 0,
           {"8 images of 2 classes", "--model small-cnn --size 8x8 --augment none --batch 32",
            "epoch 30/30 took", "images/s"}));
  EXPECT_EQ(trained.err.find_first_of("\r\x1b"), std::string::npos);
  EXPECT_EQ(number_after("val_accuracy ", trained.out), 1);
  const std::string history = read_text(dir / "run/history.csv");
  EXPECT_TRUE(history.starts_with(
      "epoch,loss,accuracy,macro_f1,val_loss,val_accuracy,val_macro_f1,learning_rate,seconds,"
      "input_seconds\n1,"));
  EXPECT_EQ(std::ranges::count(history, '\n'), 31);

  const Outcome scored = lockstep({"evaluate", run, images, "--json"});
  EXPECT_TRUE(scored.out.starts_with(R"({"examples": 8, "loss": )")) << scored;
  EXPECT_TRUE(scored.out.ends_with(", \"accuracy\": 1, \"macro_f1\": 1}\n")) << scored;
  const std::string loss = fmt::format(",{},1,1,", number_after("\"loss\": ", scored.out));
  EXPECT_NE(history.find(loss, history.find("\n30,")), std::string::npos) << loss << history;

  // A set that lacks the first class keeps the run's class numbers.
  write_text(dir / "some/down/b,c.png", stripes(1, 9));
  const Outcome partial = lockstep({"evaluate", run, at("some")});
  EXPECT_TRUE(partial.out.starts_with("examples 1\n")) << partial;
  EXPECT_EQ(number_after("accuracy ", partial.out), 1);

  write_text(dir / "some/down/a.png", stripes(0, 9));
  ASSERT_TRUE(ends(lockstep({"predict", run, at("some/down"), "--out", at("new/out.csv")}), 0));
  EXPECT_EQ(read_text(dir / "new/out.csv"), "id,label\na.png,across\n\"b,c.png\",down\n");
}

TEST_F(Cli, SpellsRecordsLabelsAndIdsAsTheDataDoes) {
  write_text(dir / "a.tfrec",
             tfrecord_bytes({record(stripes(0, 0), 257, "x"), record(stripes(1, 0), 30, "y")}));
  ASSERT_TRUE(ends(train(at("a.tfrec"), {}), 0));
  ASSERT_TRUE(
      ends(lockstep({"predict", run, at("a.tfrec"), "--out", at("p.csv"), "--probabilities"}), 0));
  const std::string table = read_text(dir / "p.csv");
  EXPECT_TRUE(table.starts_with("id,label,30,257\n")) << table;
  EXPECT_LT(number_after("\nx,257,", table), 0.5);
  EXPECT_GT(number_after("\ny,30,", table), 0.5);
}

TEST_F(Cli, AppliesAModelThatAProgramSaved) {
  // The logits are the pixel below the first and the one beside it.
  const Sequential model(input("pixels", {8, 8, 1}, u8), {Flatten(), Dense(2)});
  Array kernel(f32, {64, 2});
  kernel.mutable_values()[8 * 2 + 0] = kernel.mutable_values()[1 * 2 + 1] = 1;
  model.weights()["dense/kernel"].set_value(kernel);
  model.set_classes({"across", "down"});
  model.save(run);
  write_text(dir / "images/down/stray.png", stripes(0, 0));
  // Eight are right; the stray one is wrong by 200.
  EXPECT_EQ(lockstep({"evaluate", run, images, "--batch", "4"}).out,
            "examples 9\nloss 22.2222\naccuracy 0.8889\nmacro_f1 0.8889\n");
}

TEST_F(Cli, OverwritesARunOnlyWhenAskedAndASeedRepeatsIt) {
  ASSERT_TRUE(ends(train(images), 0));
  const std::string first = weights();
  EXPECT_TRUE(ends(train(images, {"--seed", "1"}), 1, {run, "--overwrite"}));
  EXPECT_TRUE(ends(train(at("nowhere"), {"--overwrite"}), 1));
  EXPECT_TRUE(weights() == first);
  ASSERT_TRUE(ends(train(images, {"--epochs", "1", "--overwrite", "--seed", "1"}), 0));
  EXPECT_TRUE(weights() != first);
  ASSERT_TRUE(ends(train(images, {"--epochs", "1", "--overwrite"}), 0));
  EXPECT_TRUE(weights() == first);
}

TEST_F(Cli, FreezesTheBackboneForTheFirstEpochsAlone) {
  const Arrays stored = timm_resnet18();
  write_safetensors(dir / "w.safetensors", stored);
  const auto train_for = [&](const char* epochs) {
    EXPECT_TRUE(
        ends(train(images, {"--weights", at("w.safetensors"), "--size", "8", "--optimizer", "sgd",
                            "--overwrite", "--freeze-epochs", "1", "--epochs", epochs}),
             0, {"--model resnet18", "the head alone up to epoch 1"}));
    return read_safetensors(dir / "run/weights.safetensors");
  };
  const Arrays frozen = train_for("1");
  EXPECT_EQ(frozen["backbone/bn1/moving_mean"], stored["bn1.running_mean"]);
  EXPECT_EQ(frozen["backbone/bn1/moving_variance"], stored["bn1.running_var"]);
  EXPECT_EQ(frozen["backbone/conv1/kernel"].at(0), stored["conv1.weight"].at(0));
  EXPECT_NE(train_for("2")["backbone/bn1/moving_mean"], stored["bn1.running_mean"]);
  EXPECT_EQ(std::ranges::count(read_text(dir / "run/history.csv"), '\n'), 3);
  EXPECT_TRUE(load(run).layer("backbone").trainable());
}

TEST_F(Cli, NeverStartsAPhotoModelFromRandomWeightsUnasked) {
  write_text(dir / "images/down/photo.png", stripes(1, 0, 65));
  EXPECT_TRUE(ends(train(images), 1, {"timm/resnet18.a1_in1k", "HF_HUB_OFFLINE", "\"none\""}));
  EXPECT_TRUE(ends(train(images, {"--weights", at("w.safetensors")}), 1,
                   {at("w.safetensors"), "not exist"}));
  write_safetensors(dir / "w.safetensors", {{"conv1.weight", Array(f32, {8, 3, 3, 3})}});
  EXPECT_TRUE(ends(train(images, {"--weights", at("w.safetensors")}), 1,
                   {"conv1.weight", "[8, 3, 3, 3]", "[64, 3, 7, 7]"}));
  EXPECT_FALSE(fs::exists(run));
}

TEST_F(Cli, BadTrainingDataIsNamedAndLeavesNoRun) {
  EXPECT_TRUE(ends(train(at("nowhere")), 1, {at("nowhere")}));
  EXPECT_TRUE(ends(train(at("images/down")), 1, {at("images/down")}));
  write_text(dir / "one/only/a.png", stripes(0, 0));
  EXPECT_TRUE(ends(train(at("one")), 1, {"\"only\"", "two classes"}));
  EXPECT_TRUE(ends(train(images, {"--val", at("one")}), 1, {"only"}));

  const std::string good = record(stripes(0, 0), 0, "a");
  const std::string whole = tfrecord_bytes({good, record(stripes(1, 0), 1, "b")});
  write_text(dir / "cut.tfrec", whole.substr(0, whole.size() - 9));
  EXPECT_TRUE(ends(train(at("cut.tfrec")), 1, {"cut.tfrec", "record 1", "cut short"}));
  write_text(dir / "minus.tfrec", tfrecord_bytes({good, record(stripes(1, 0), -1, "b")}));
  EXPECT_TRUE(ends(train(at("minus.tfrec")), 1, {"minus.tfrec", "record 1", "-1"}));
  write_text(dir / "images/down/2.png", stripes(1, 0).substr(0, 45));
  EXPECT_TRUE(ends(train(images), 1, {"down/2.png"}));
  EXPECT_FALSE(fs::exists(dir / "run/config.json"));
}

TEST_F(Cli, BadInputToEvaluateAndPredictIsNamedAndLeavesNoTable) {
  EXPECT_TRUE(ends(lockstep({"evaluate", run, images}), 1, {run, "config.json"}));
  ASSERT_TRUE(ends(train(images), 0));
  write_text(dir / "other/round/a.png", stripes(0, 0));
  EXPECT_TRUE(ends(lockstep({"evaluate", run, at("other")}), 1, {"round"}));
  EXPECT_TRUE(ends(lockstep({"predict", run, images, "--out", run}), 2, {"name of a file"}));
  write_text(dir / "images/down/2.png", stripes(1, 0).substr(0, 45));
  EXPECT_TRUE(ends(lockstep({"predict", run, images, "--out", at("p.csv")}), 1, {"down/2.png"}));
  EXPECT_FALSE(fs::exists(dir / "p.csv"));

  Arrays values = read_safetensors(dir / "run/weights.safetensors");
  values.set("head/bias", Array(f32, {5}));
  write_safetensors(dir / "run/weights.safetensors", values);
  EXPECT_TRUE(ends(lockstep({"evaluate", run, images}), 1, {"head/bias", "f32[5]", "f32[2]"}));
}

TEST_F(Cli, FailsBeforeTrainingIfItCannotRunOrSave) {
  EXPECT_TRUE(ends(train(images, {"--strategy", "abacus"}), 2, {"abacus", "cpu:N"}));
  EXPECT_TRUE(ends(train(images, {"--strategy", "cpu:0"}), 2, {"cpu:0", "from 1 to 1024"}));
  EXPECT_TRUE(ends(lockstep({"check", images, "--target", "tpu:"}), 2, {"--target", "tpu:8"}));
  write_text(run, "a file");
  const Outcome outcome = train(images);
  EXPECT_TRUE(ends(outcome, 1, {"cannot write", run}));
  EXPECT_EQ(outcome.err.find("epoch"), std::string::npos);
}

TEST_F(Cli, WrongUsageEndsWithStatusTwo) {
  EXPECT_TRUE(ends(lockstep({}), 2, {"train", "evaluate", "predict", "bench"}));
  EXPECT_TRUE(ends(lockstep({"trian"}), 2, {"trian"}));
  EXPECT_TRUE(ends(lockstep({"train", images}), 2, {"--out"}));
  for (const Words& options :
       std::vector<Words>{{"--epoch", "1"},
                          {"--epochs", "0"},
                          {"--batch", "1.5"},
                          {"--lr", "nan"},
                          {"--seed", "99999999999999999999"},
                          {"--size", "8x"},
                          {"--val", ""},
                          {"--model", "vgg"},
                          {"--augment", "none,flip"},
                          {"--freeze-epochs", "1"},
                          {"--weights", "a/b", "--model", "small-cnn"},
                          {"--freeze-epochs", "2", "--epochs", "1", "--model", "resnet18"}}) {
    EXPECT_TRUE(ends(train(images, options), 2, {options[0]})) << options[0];
  }
  EXPECT_FALSE(fs::exists(run));
}

TEST_F(Cli, PrintsHelpAndItsVersionOnStandardOutput) {
  const Outcome help = lockstep({"train", "--help"});
  EXPECT_TRUE(ends(help, 0));
  EXPECT_NE(help.out.find("--freeze-epochs"), std::string::npos);
  EXPECT_TRUE(lockstep({"--version"}).out.starts_with("lockstep "));
}

TEST_F(Cli, ReadsOptionsFromAFileAndTheCommandLineWins) {
  const std::string text =
      "\xEF\xBB\xBF# saved on Windows\r\n[train]\r\n\r\nEpochs = 9\r\n--lr=5e-3  # high\r\n"
      "augment = \"flip, crop\" ; both\r\nseed\t=\t010\r\nfreeze_epochs\xC2\xA0= 0\r\noverwrite = "
      "false";
  EXPECT_TRUE(ends(train_with_config(text, {"--epochs", "1"}), 0,
                   {"--augment flip,crop", "--epochs 1 ", "--lr 0.005", "--seed 10 "}));
  EXPECT_TRUE(ends(train_with_config(text), 1, {"--overwrite"}));
  EXPECT_TRUE(ends(train_with_config("overwrite = true\nepochs = 1\n"), 0));
}

TEST_F(Cli, NamesTheLineOfAMistakeInAConfigFile) {
  for (const char* line : {"epochs 3", "epoch = 3", "epochs = three", "epochs = # none",
                           "lr = 0,01", "seed = 2", "config = other", "help = 1",
                           "overwrite = perhaps", R"(augment = "flip", "crop")", "val = \"a"}) {
    EXPECT_TRUE(ends(train_with_config(fmt::format("seed = 1\n{}\n", line)), 2, {"train.conf:2"}))
        << line;
  }
  EXPECT_TRUE(ends(train(images, {"--config", at("nowhere")}), 1, {at("nowhere")}));
}

TEST_F(Cli, BenchReportsItsThreeFigures) {
  const Outcome outcome =
      lockstep({"bench", "--model", "small-cnn", "--size", "8x6", "--batch", "2", "--json"});
  ASSERT_TRUE(ends(outcome, 0));
  for (const char* name : {"step_ms", "first_step_s", "peak_rss_mb"}) {
    EXPECT_GT(number_after(fmt::format("\"{}\": ", name), outcome.out), 0);
  }
}

}  // namespace
}  // namespace lockstep::test
