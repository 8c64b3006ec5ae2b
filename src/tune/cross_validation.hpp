#pragma once

#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// What makes a fold's validation part fit for its model. It must keep the examples' identities.
using Preparation = std::function<data::Dataset(const data::Dataset& part)>;

/// `cross_validate`, with `prepare` in the place of the options' own.
CrossValidation run_folds(const data::Dataset& dataset, const FoldFunction& train,
                          const CrossValidationOptions& options, const Preparation& prepare);

}  // namespace lockstep::tune
