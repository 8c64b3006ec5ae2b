#pragma once

#include "lockstep/recipes.hpp"

// What the options `precision` and `exact` mean. No other file knows a precision's name.
namespace lockstep::recipes {

/// What the option `precision` takes.
std::vector<std::string> precision_names();

/// A run's precision, by the option's names. `actual` is never "auto", and is empty in a checkpoint
/// of release 0.1.
struct Precision {
  std::string requested;
  std::string actual;
  /// For an exact run, its instruction set.
  std::string exact_on{};
};

/// `used` is what `keeping_precision` made of `asked`.
Precision precision_of(const Strategy& asked, const Strategy& used);

/// The strategy, or the same devices at the precision that an unfinished run began with, and exact
/// if that was. The chief alone calls `began_with`, which gives nothing for a new run.
Strategy keeping_precision(const Strategy& strategy,
                           const std::function<std::optional<Precision>()>& began_with);

/// Fails unless an unfinished run that began with the precision `then` may go on with `now`.
/// `work` is such as "the run in runs/a".
void require_resumable(const std::string& work, const Precision& then, const Precision& now);

}  // namespace lockstep::recipes
