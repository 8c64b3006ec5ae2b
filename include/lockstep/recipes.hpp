#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lockstep/inspection.hpp"
#include "lockstep/run.hpp"
#include "lockstep/tune.hpp"

#pragma GCC visibility push(default)

/// From a path of data to a finished run: all that the `lockstep` command does. A `data` argument
/// is a path that `data::images` or `data::table` opens. An option that is left empty is unset, and
/// gets its value from the data, the model and the other options. Options that are malformed or do
/// not fit together give an Error of the kind `usage`.
namespace lockstep::recipes {

/// Trains into `options.out`. An unfinished run there is resumed, and a finished one is opened, if
/// it had the same data and options. A time limit or a request to suspend throws Suspended, after
/// which the same call goes on.
Run train(const std::string& data, const Options& options, Location where = Location::current());

/// Compiles the step that `train` would run on `target`, and does not run it.
Footprint check(const std::string& data, const Strategy& target, const Options& options = {},
                Location where = Location::current());

/// For `scan`.
struct ScanOptions {
  /// The score that ranks the trials, such as "val_auc": by default the one that `keep_best` goes
  /// by.
  std::optional<std::string> metric{};
  /// These four are as in tune::ScanOptions. Halving keeps one trial in three.
  std::int64_t trials = 0;
  double fraction = 0;
  bool halving = false;
  int parallel = 1;
};

/// Trains a run for points of a space, into `options.out`, and copies the best to "best" there. The
/// space's names are options, and a list's items have `+` between them: `{"hidden", {"64+32"}}`.
tune::Results scan(const std::string& data, const tune::Space& space, const Options& options,
                   const ScanOptions& scan_options = {}, Location where = Location::current());

/// The network that `train` builds for a choice of `model`, with random weights, for RGB images. It
/// is compiled with Adam, and with its usual loss and metrics.
Model make_classifier(const std::string& model, Extent size, std::int64_t classes,
                      Location where = Location::current());

}  // namespace lockstep::recipes

#pragma GCC visibility pop
