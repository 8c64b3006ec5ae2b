// A run or a scan holds to one version of its data.
#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

class ChangedData : public Cli {
 protected:
  /// 600 records, none of which is among those that a sample of 16 takes if it is `corrected`.
  void write_records(const std::string& file, int corrected = 0, int first_class = 0) const {
    Words records;
    for (int i = 0; i < 600; ++i) {
      const int label = (i + (i >= 1 && i <= corrected ? 1 : 0)) % 2;
      records.push_back(record(dot_png(static_cast<char>(i)), first_class + label, "r"));
    }
    write_text(file, tfrecord_bytes(records));
  }

  [[nodiscard]] Outcome start(const std::string& command, const std::string& data,
                              const Words& more = {}) const {
    Words words = {command, data, "--out", run, "--model", "mlp", "--hidden", "2", "--epochs", "1"};
    if (command == "scan") words.insert(words.end(), {"--try", "lr=0.1,0.01"});
    words.insert(words.end(), more.begin(), more.end());
    return lockstep(words);
  }

  /// For a finished run, an unfinished one and a scan.
  void expect_noticed(const std::string& data, const Words& more, const std::function<void()>& make,
                      const std::function<void()>& change, const std::string& said) const {
    for (const std::string kind : {"train", "suspended", "scan"}) {
      const std::string command = kind == "scan" ? kind : "train";
      fs::remove_all(run);
      make();
      Words first = more;
      if (kind == "suspended") first.insert(first.end(), {"--time-limit", "0.001s"});
      ASSERT_TRUE(ends(start(command, data, first), kind == "suspended" ? 75 : 0));
      change();
      EXPECT_TRUE(ends(start(command, data, more), 1, {said})) << kind;
      make();
      EXPECT_TRUE(ends(start(command, data, more), 0)) << kind;
    }
  }

  std::string records = at("a.tfrec");
};

TEST_F(ChangedData, AFewCorrectedLabelsAreNoticed) {
  expect_noticed(
      records, {}, [&] { write_records(records); }, [&] { write_records(records, 12); }, "DATA");
}

TEST_F(ChangedData, OtherNamesForTheClassesAreNoticed) {
  expect_noticed(
      records, {}, [&] { write_records(records); }, [&] { write_records(records, 0, 5); }, "DATA");
}

TEST_F(ChangedData, CorrectedValidationLabelsAreNoticed) {
  write_records(records);
  const std::string val = at("b.tfrec");
  expect_noticed(
      records, {"--val", val}, [&] { write_records(val); }, [&] { write_records(val, 1); },
      "--val");
}

TEST_F(ChangedData, OneCellOfALargeTableIsNoticed) {
  const auto write = [&](int odd_cell) {
    std::string text = "x,label\n";
    for (int i = 0; i < 20000; ++i)
      text += fmt::format("{},{}\n", i == 1 ? odd_cell : i % 7, i % 2);
    write_text(at("t.csv"), text);
  };
  expect_noticed(at("t.csv"), {"--batch", "4096"}, [&] { write(1); }, [&] { write(2); }, "DATA");
}

TEST_F(ChangedData, ImagesThatChangeClassFoldersAreNoticed) {
  const auto write = [&](const char* in_a, const char* in_b) {
    fs::remove_all(images);
    for (int i = 0; i < 40; ++i) {
      for (const char* folder : {"a", "b"}) {
        write_text(fmt::format("{}/{}/{:02}.png", images, folder, i), dot_png(folder[0]));
      }
    }
    write_text(fmt::format("{}/a/{}.png", images, in_a), dot_png(1));
    write_text(fmt::format("{}/b/{}.png", images, in_b), dot_png(2));
  };
  expect_noticed(images, {}, [&] { write("x", "y"); }, [&] { write("y", "x"); }, "DATA");
}

TEST_F(ChangedData, ARecordFileThatIsReplacedWhileItIsOpenIsNeverSkippedOver) {
  write_records(records);
  const data::Dataset opened = data::images(records, {.skip_bad_records = true}).dataset;
  write_records(records);
  EXPECT_EQ(opened.example(5)["label"].item(), 1);
  write_records(records, 12);
  EXPECT_TRUE(fails_with([&] { (void)opened.example(5); }, {"a.tfrec: record 5", "has changed"}));
}

TEST_F(ChangedData, AnImageThatHasGoneStopsAScanAndFailsNoTrial) {
  recipes::Options options{.out = run, .model = "mlp", .epochs = 2, .verbose = false};
  const auto scan = [&] { return recipes::scan(images, {{"lr", {"0.1", "0.2"}}}, options); };
  options.should_suspend = [&] {
    if (fs::exists(run + "/trials/0001/trial.json")) fs::remove(images + "/down/3.png");
    return false;
  };
  EXPECT_TRUE(fails_with(scan, {"down/3.png"}));
  write_text(images + "/down/3.png", stripes(1, 3));
  options.should_suspend = nullptr;
  EXPECT_EQ(scan().trials[1].status, tune::Outcome::Status::done);
}

TEST_F(ChangedData, AScansTrialsAllSeeTheTableAsItWasAtTheStart) {
  const std::string table = at("iris.csv");
  fs::copy(LOCKSTEP_EXAMPLES "/iris.csv", table);
  recipes::Options options{.out = run, .epochs = 1, .verbose = false};
  options.should_suspend = [&] {
    write_text(table, "x,species\n1,a\n2,b\n");
    return false;
  };
  const tune::Results results = recipes::scan(table, {{"lr", {"0.1", "0.10"}}}, options);
  EXPECT_EQ(results.trials[0].scores["val_loss"], results.trials[1].scores["val_loss"]);
}

}  // namespace
}  // namespace lockstep::test
