#pragma once

#include "lockstep/lockstep.hpp"
#include "lockstep/tune.hpp"
#include "support/columns.hpp"
#include "support/testing.hpp"

namespace lockstep::test {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Status = tune::Outcome::Status;
using tune::Trial;

/// A trial whose loss is its parameter "x".
inline Scores loss_is_x(const Trial& trial) { return {{"val_loss", trial.real("x")}}; }

/// 24 points in the plane, whose label is the sign of the first coordinate.
inline Arrays halves() {
  const Array points = uniform({24, 2}, 1);
  std::vector<std::int32_t> labels(24);
  for (std::size_t i = 0; i < labels.size(); ++i) labels[i] = points.values()[2 * i] > 0 ? 1 : 0;
  return {{"point", points}, {"label", Array({24}, labels)}};
}

/// A compiled network for `halves`, with dropout, so that it has every kind of state.
inline Model small_network(std::int64_t width = 4, double learning_rate = 0.05) {
  Sequential model(input("point", {2}),
                   {Dense(width, {.activation = "tanh"}), Dropout(0.1), Dense(2)});
  model.compile({.optimizer = Adam({.learning_rate = learning_rate}), .loss = CrossEntropy()});
  return model;
}

class Scan : public testing::Test {
 protected:
  tune::Results scan(const tune::Space& space, const tune::TrialFunction& trial,
                     tune::ScanOptions options = {}) const {
    options.verbose = false;
    return tune::scan(folder, space, trial, options);
  }

  /// From trials.csv.
  [[nodiscard]] Words column(const std::string& name) const {
    return column_of(folder / "trials.csv", name);
  }

  TempDir dir;
  fs::path folder = dir / "scan";
};

}  // namespace lockstep::test
