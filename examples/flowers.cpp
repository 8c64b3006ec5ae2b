// Fine-tunes Xception on the records of Kaggle's flower competition, and writes submission.csv:
//   flowers RECORDS [STRATEGY] [EPOCHS] [SIZE] [WEIGHTS]
// RECORDS holds the folders train, val and test, whose records have `image`, `class` and `id`.
#include <cstdio>
#include <lockstep/lockstep.hpp>

namespace ls = lockstep;

int main(int argc, char** argv) try {
  if (argc < 2)
    throw std::runtime_error("usage: flowers RECORDS [STRATEGY] [EPOCHS] [SIZE] [WEIGHTS]");
  const std::string records = argv[1];
  const ls::Strategy strategy(argc > 2 ? argv[2] : "cpu");
  const int epochs = argc > 3 ? std::stoi(argv[3]) : 12;
  const int size = argc > 4 ? std::stoi(argv[4]) : 192;
  const std::string weights = argc > 5 ? argv[5] : "timm/legacy_xception.tf_in1k";

  const auto open = [&](const std::string& part) {
    return ls::data::tfrecords(records + "/" + part)
        .map(ls::image::decode("image", {.size = {size, size}}));
  };
  const auto train = open("train").map(ls::image::random_flip("image")).shuffle().batch(32);
  const auto val = open("val");

  const ls::Scope scope = strategy.scope();
  const ls::Symbol image = ls::input("image", {size, size, 3}, ls::u8);
  const ls::Layer backbone = ls::models::xception({.weights = weights});
  const ls::Symbol features = ls::GlobalAveragePool2D()(backbone(image));
  const ls::Model model(image, {{"class", ls::Dense(104)(features)}});

  ls::CompileOptions recipe{.loss = ls::CrossEntropy(), .metrics = {ls::Accuracy(), ls::MacroF1()}};

  // First the new head alone, so that its random weights do not wreck the backbone's.
  backbone.set_trainable(false);
  model.compile(recipe);
  model.fit(train, {.epochs = 1, .validation = val});

  // Then all of it, at a rate that rises for an epoch and loses a fifth in each one after.
  backbone.set_trainable(true);
  const std::int64_t epoch = train.batches();
  recipe.optimizer =
      ls::Adam({.learning_rate = 4e-4,
                .schedule = ls::exponential_decay(epoch, 0.8, {.warmup_steps = epoch})});
  model.compile(recipe);
  model.fit(train, {.epochs = epochs, .validation = val, .initial_epoch = 1});

  const ls::Arrays test = model.predict(
      open("test"), {.keep = {"id"}, .probabilities = true, .flips = ls::Flips::left_right});
  const ls::Array labels =
      ls::eval([](const ls::Tensor& p) { return ls::argmax(p); }, test["class"]);
  std::vector<std::vector<std::string>> rows = {{"id", "label"}};
  for (std::int64_t i = 0; i < labels.elements(); ++i) {
    rows.push_back({test["id"].values<std::string>()[i], std::to_string(labels.values<int>()[i])});
  }
  if (strategy.is_chief()) ls::write_csv("submission.csv", rows);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
