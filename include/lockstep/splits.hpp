#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lockstep/data.hpp"

#pragma GCC visibility push(default)

// Training and validation parts that stay disjoint in every pass. Split before `shuffle` and
// `repeat`, which is enforced, and before decoding, as the features named here are read at once.
namespace lockstep::data {

/// For `split` and `folds`.
struct SplitOptions {
  /// A feature, such as "label", whose values get the same shares in each part.
  std::string stratify{};
  /// A feature, such as a patient's number. Examples with one value of it stay in one part.
  std::string group{};
  /// Decides who goes where. The dataset's own seed has no say in that.
  std::uint64_t seed = 0;
};

/// Each part keeps the dataset's order.
struct Split {
  Dataset train;
  Dataset validation;
};

/// Sets `fraction` of the examples aside, at random, and leaves neither part empty.
Split split(const Dataset& dataset, double fraction, const SplitOptions& options = {},
            Location where = Location::current());

/// k-fold: each example is in the validation part of exactly one of the `count` splits.
std::vector<Split> folds(const Dataset& dataset, int count, const SplitOptions& options = {},
                         Location where = Location::current());

}  // namespace lockstep::data

#pragma GCC visibility pop
