#pragma once

#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// What makes a fold's validation part fit for its model. It must keep the examples' identities.
using Preparation = std::function<data::Dataset(const data::Dataset& part)>;

/// A feature with each example's place in the whole dataset. It travels through `predict`, which
/// leaves out the examples that are skipped as bad.
inline const std::string position_feature = "lockstep/position";

/// Gets a fold's model, and the prepared examples that it never saw, each with its position.
using FoldPredictor =
    std::function<void(const Model& model, const data::Dataset& unseen, int fold)>;

/// `cross_validate` on given splits, with `prepare` in the place of the options' own. It leaves the
/// predictions to the caller.
CrossValidation run_folds(const data::Dataset& dataset, const std::vector<data::Split>& splits,
                          const FoldFunction& train, std::int64_t batch_size,
                          const Preparation& prepare, const FoldPredictor& predict);

}  // namespace lockstep::tune
