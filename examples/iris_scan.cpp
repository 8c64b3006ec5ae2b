// A Talos-style scan of a small network on Fisher's irises, with a new strategy in every trial:
//   iris_scan examples/iris.csv FOLDER [STRATEGY] [FRACTION]
// It tries a FRACTION of the grid's 40 points, by default a tenth. iris.md credits the table.
#include <iostream>
#include <lockstep/lockstep.hpp>
#include <lockstep/tune.hpp>

namespace ls = lockstep;

namespace {

ls::Array one_hot(const ls::Array& labels) {
  return ls::eval([](const ls::Tensor& numbers) { return ls::one_hot(numbers, 3); }, labels);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("usage: iris_scan TABLE FOLDER [STRATEGY] [FRACTION]");
  const std::filesystem::path folder = argv[2];
  const std::string devices = argc > 3 ? argv[3] : "cpu:8";
  const double fraction = argc > 4 ? std::stod(argv[4]) : 0.1;

  const ls::data::TableSet iris = ls::data::table(argv[1]);
  const auto [train, val] = ls::data::split(iris.dataset, 0.3, {.stratify = "label"});
  const ls::Array x_train = train.column("features");
  const ls::Array y_train = one_hot(train.column("label"));
  const ls::Array x_val = val.column("features");
  const ls::Array y_val = one_hot(val.column("label"));

  const ls::tune::Space space = {{"activation", {"relu", "elu"}},
                                 {"optimizer", {"Nadam", "Adam"}},
                                 {"batch_size", ls::tune::steps(20, 50, 5)},
                                 {"epochs", {10, 20}}};

  const auto run_trial = [&](const ls::tune::Trial& trial) {
    const ls::Scope scope = ls::Strategy(devices).scope();
    const ls::Sequential model(ls::input("features", {4}),
                               {ls::Dense(32, {.activation = trial.text("activation")}),
                                ls::Dense(3, {.activation = "softmax"})});
    model.set_classes(iris.classes);
    model.compile(
        {.optimizer = trial.text("optimizer"), .loss = ls::LogCosh(), .metrics = {ls::Accuracy()}});

    const auto batches = ls::data::arrays({{"features", x_train}, {"label", y_train}})
                             .cache()
                             .shuffle()
                             .repeat()
                             .batch(trial.integer("batch_size"), {.drop_remainder = true});
    const ls::History history = model.fit(batches, {.epochs = trial.integer("epochs"),
                                                    .steps_per_epoch = 4,
                                                    .validation = {x_val, y_val},
                                                    .verbose = false});
    trial.save(model);
    return history.back();
  };

  std::cout << ls::tune::scan(folder, space, run_trial, {.fraction = fraction});

  const ls::Model best = ls::load(folder / "best");
  best.compile({.loss = ls::LogCosh()});
  std::cout << "The best model, loaded again, has a loss of " << best.evaluate(x_val, y_val)["loss"]
            << '\n';
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
