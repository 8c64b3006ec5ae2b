// Trains EfficientNet with GeM and three heads for Kaggle's Bengali grapheme competition, and
// writes submission.csv:
//   graphemes TRAIN TEST [STRATEGY] [EPOCHS] [WEIGHTS]
// The records have `img` and `image_id`, and those of TRAIN the three labels below.
#include <algorithm>
#include <cstdio>
#include <lockstep/lockstep.hpp>

namespace ls = lockstep;

constexpr ls::image::Format format{.size = {137, 236}, .channels = 1};
/// Each head's share of the competition's score, and here of the loss too.
const ls::Named<double> heads = {
    {"consonant_diacritic", 0.25}, {"grapheme_root", 0.5}, {"vowel_diacritic", 0.25}};

void write_submission(const ls::Model& model, const ls::Arrays& test) {
  std::vector<std::vector<std::string>> rows = {{"row_id", "target"}};
  for (std::int64_t i = 0; i < test["id"].elements(); ++i) {
    for (const std::string& head : heads.names()) {
      const ls::Array logits = test[head].row(i);
      const auto best = std::ranges::max_element(logits.values()) - logits.values().begin();
      rows.push_back({test["id"].values<std::string>()[i] + "_" + head, model.classes(head)[best]});
    }
  }
  ls::write_csv("submission.csv", rows);
}

int main(int argc, char** argv) try {
  if (argc < 3)
    throw std::runtime_error("usage: graphemes TRAIN TEST [STRATEGY] [EPOCHS] [WEIGHTS]");
  const ls::Strategy strategy(argc > 3 ? argv[3] : "cpu");
  const int epochs = argc > 4 ? std::stoi(argv[4]) : 30;
  const std::string weights = argc > 5 ? argv[5] : "timm/tf_efficientnet_b0.ns_jft_in1k";

  // The classes are those that occur: 7, 168 and 11 in the competition's data.
  ls::data::ImageOptions features;
  for (const std::string& head : heads.names()) features.labels.set(head, {});
  const ls::data::ImageSet images = ls::data::images(argv[1], features);
  const ls::data::Split parts = ls::data::split(images.dataset, 0.1, {.stratify = "grapheme_root"});
  const ls::data::Transform decode = ls::image::decode("image", format);
  const auto train = parts.train.map(decode).shuffle().batch(64);
  const auto test = ls::data::images(argv[2], {.labelled = false}).dataset.map(decode);

  const ls::Scope scope = strategy.scope();
  const ls::Symbol image = ls::input("image", {137, 236, 1}, ls::u8);
  const ls::Symbol pooled = ls::GeM()(ls::models::efficientnet_b0({.weights = weights})(image));
  ls::Named<ls::Symbol> outputs;
  for (const auto& [head, classes] : images.labels) {
    outputs.set(head, ls::Dense(std::ssize(classes), {.name = head})(pooled));
  }
  const ls::Model model(image, outputs);

  ls::CompileOptions recipe{
      .optimizer = ls::AdamW({.schedule = ls::one_cycle(epochs * train.batches())}),
      .loss = ls::CrossEntropy({.label_smoothing = 0.1}),
      .metrics = {ls::MacroRecall()},
      .mix = ls::CutMix()};
  for (const auto& [head, share] : heads) {
    model.set_classes(images.labels[head], head);
    recipe.outputs.set(head, {.loss_weight = share});
  }
  model.compile(recipe);
  const ls::Scores last =
      model.fit(train, {.epochs = epochs, .validation = parts.validation.map(decode)}).back();

  const ls::Arrays predictions = model.predict(test, {.keep = {"id"}});
  if (!strategy.is_chief()) return 0;
  double score = 0;
  for (const auto& [head, share] : heads) score += share * last["val_" + head + "_macro_recall"];
  std::printf("weighted macro recall %.4f\n", score);
  write_submission(model, predictions);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
