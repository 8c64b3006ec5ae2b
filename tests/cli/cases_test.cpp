// Small downloads in the layouts that people have, from the folder "cases" of the test data. Their
// images are bars, crosses and discs.
#include "cli/cli.hpp"

namespace lockstep::test {
namespace {

const std::string shapes = R"("bar" 16, "cross" 16, "disc" 16)";
const std::string numbered = R"("0" 16, "1" 16, "2" 16)";
const std::string quick = " --model mlp --size 8 --epochs 1";
const std::string small = " --model small-cnn --size 32 --epochs 15 --batch 12 --val-split 0.25";

class Downloads : public Cli {
 protected:
  void SetUp() override { LOCKSTEP_NEEDS_TEST_DATA(); }

  /// Runs a command line of the shell's inside a case's folder.
  [[nodiscard]] Outcome inside(const std::string& folder, const std::string& line) const {
    return run_process({"bash", "-c", R"(cd "$1" && "$0" )" + line, LOCKSTEP_PROGRAM,
                        data_dir() / "cases" / folder, run},
                       {.environment = {"HF_HUB_OFFLINE=1", "HF_HUB_CACHE=" + at("hub")}});
  }

  [[nodiscard]] Outcome train_in(const std::string& folder, const std::string& arguments) const {
    return inside(folder, "train " + arguments + R"( --out "$2" --overwrite --threads 1)");
  }
};

struct Case {
  std::string folder;
  std::string arguments;
  Words said;
  int status = 0;
};

// NOLINTNEXTLINE(readability-identifier-naming): GoogleTest looks for this name.
void PrintTo(const Case& each, std::ostream* out) { *out << each.folder; }

class EachDownload : public Downloads, public testing::WithParamInterface<Case> {};

TEST_P(EachDownload, IsReadAsItIsMeantOrRefusedForTheRightReason) {
  const Case& each = GetParam();
  const Outcome outcome = train_in(each.folder, each.arguments);
  EXPECT_TRUE(ends(outcome, each.status, each.said));
  EXPECT_EQ(outcome.err.find("damaged"), std::string::npos) << outcome;
}

const Case cases[] = {
    {"split_parent", "data" + quick, {shapes, "Reading data/train", "12 images from data/val"}},
    {"competition_root", "data" + quick, {shapes, "labels in data/train.csv"}},
    {"metadata_csv_over_folders", "data" + quick, {shapes, "metadata.csv"}},
    {"tfds_folder", "data --val 'data/*-test.*'" + quick, {"on 48 images", "on 12 images"}},
    {"labels_beside_train", "train_folds.csv" + quick, {shapes, "train/a000.jpg"}},
    {"tall_images", "data --model mlp --size 32 --epochs 1", {"drops 75%", "--fit pad"}},
    {"minus_one_in_list", "train.csv" + quick, {"has -1 among its classes"}},
    {"job_tags", "train.csv" + quick, {"--task multi-label"}},
    {"job_quantity", "train.csv --label Score" + quick, {"--task regress"}},
    {"job_hash_folders", "train" + quick, {"no classes", "train.csv", "of 3 classes"}},

    {"roboflow_one_hot", "train/_classes.csv" + quick, {shapes}},
    {"roboflow_one_hot", "train" + quick, {shapes}},
    {"space_separated_list", "train.txt" + quick, {numbered}},
    {"metadata_jsonl", "data/metadata.jsonl" + quick, {shapes}},
    {"metadata_jsonl", "data" + quick, {shapes}},
    {"float_pixel_records",
     "shapes.tfrecord --image image_floats --raw-shape 16x16" + quick,
     {numbered, "--pixel-range -0.5:0.5"}},
    {"float_label_records", "floats.tfrec" + quick, {numbered}},
    {"float_label_records", "one_hot.tfrec" + quick, {numbered}},
    {"imagenet_records", "train-00000-of-00001" + quick, {R"(by "image/class/label")"}},
    {"bmp_with_colour_table", "data" + quick, {shapes}},
    {"jpeg_without_end_marker", "padded" + quick, {shapes}},
    {"jpeg_without_end_marker", "bare" + quick, {shapes}},
    {"pgm_images", "data" + quick, {shapes}},
    {"tiff_images", "data" + quick, {shapes}},

    {"npz_and_parquet", "training-images.npz", {"NumPy archive", "Save its images"}, 1},
    {"npz_and_parquet", "train-00000-of-00001.parquet", {"Parquet", "as CSV"}, 1},
    {"git_lfs_pointers", "data" + quick, {"Git LFS", "git lfs pull"}, 1},
    // These files hold the first layers alone.
    {"prefixed_weights",
     "data --size 32 --weights data_parallel.safetensors",
     {R"(no weight "layer1.0.conv1.weight")"},
     1},
    {"one_channel_weights",
     "data --size 32 --weights grey.safetensors",
     {R"(no weight "layer1.0.conv1.weight")"},
     1},
    {"weights_name_the_model",
     "data --size 32 --weights resnet50.a1_in1k",
     {R"(no weight "layer1.0.bn1.weight")", "resnet50"},
     1}};

INSTANTIATE_TEST_SUITE_P(, EachDownload, testing::ValuesIn(cases));

TEST_F(Downloads, ASampleSubmissionFindsTheTestImagesAndKeepsItsIds) {
  ASSERT_TRUE(ends(train_in("labels_beside_train", "train_labels.csv" + quick), 0, {shapes}));
  const Outcome predicted = inside("labels_beside_train", R"(predict "$2" sample_submission.csv)");
  EXPECT_TRUE(ends(predicted, 0, {"test/b000.jpg"}));
  EXPECT_TRUE(predicted.out.starts_with("id\tlabel\nb000\t")) << predicted;
  EXPECT_EQ(std::ranges::count(predicted.out, '\n'), 13);
}

TEST_F(Downloads, RowNumbersDoNotGiveTheLabelAway) {
  for (const std::string file : {"saved_twice.csv", "beside_id.csv"}) {
    const Outcome outcome = train_in("pandas_index", file + " --val-split 0.25");
    ASSERT_TRUE(ends(outcome, 0, {"holds row numbers"}));
    // Chance is a third, with a standard error of 0.04.
    EXPECT_LT(number_after("val_accuracy ", outcome.out), 0.5);
  }
}

TEST_F(Downloads, PicturesThatTheUsualDecodingLosesAreLearntAndPredicted) {
  for (const Case& each : {Case{"transparent_ink", "data", {"--alpha white"}},
                           Case{"grey16_low_range", "8_bits", {"--pixel-range 0:255"}},
                           Case{"grey16_low_range", "12_bits", {"--pixel-range 0:4095"}},
                           Case{"tall_images", "data --fit stretch", {"--fit stretch"}}}) {
    ASSERT_TRUE(ends(train_in(each.folder, each.arguments + small), 0, each.said));
    const std::string data = each.arguments.substr(0, each.arguments.find(' '));
    const Outcome scored = inside(each.folder, R"(evaluate "$2" )" + data);
    EXPECT_GT(number_after("accuracy ", scored.out), 0.9) << each.folder;
  }
}

}  // namespace
}  // namespace lockstep::test
