#include "recipes/folds.hpp"

#include <fmt/core.h>

#include "recipes/output.hpp"
#include "recipes/predictions.hpp"
#include "tune/cross_validation.hpp"

namespace lockstep::recipes {
namespace {

Rows score_rows(const tune::CrossValidation& result) {
  Rows rows = {result.scores.names()};
  rows[0].insert(rows[0].begin(), "fold");
  const auto add = [&](const std::string& fold, const Scores& scores) {
    rows.push_back({fold});
    for (const auto& [name, value] : scores) rows.back().push_back(fmt::format("{}", value));
  };
  for (const Scores& scores : result.folds) add(std::to_string(rows.size()), scores);
  add("mean", result.scores);
  return rows;
}

Rows prediction_rows(const Arrays& predictions, const Heads& heads) {
  Rows rows = make_predictions(predictions, heads, true).table;
  rows[0].emplace_back("fold");
  auto row = rows.begin();
  for (const std::int32_t fold : predictions["fold"].values<std::int32_t>()) {
    (++row)->push_back(std::to_string(fold));
  }
  return rows;
}

}  // namespace

Scores cross_validate(const Job& whole, const std::string& backbone, const RunFolder& folder,
                      const tune::FoldFunction& train) {
  const Options& options = whole.recipe.options;
  bool on_features = false;
  const auto train_and_cut = [&](const data::Split& split, int fold) {
    const Model trained = train(split, fold);
    // A fold that an earlier start finished may have had other weights.
    on_features =
        whole.ends_on_features() && record_in_metadata(trained.metadata()).backbone == backbone;
    return on_features ? heads_model_of(trained) : trained;
  };
  const tune::CrossValidation result = tune::run_folds(
      whole.data.train, train_and_cut,
      {.folds = *options.folds,
       .split = {.stratify = whole.data.heads.names()[0]},
       .predict = {.batch_size = *options.batch, .keep = {"id"}, .probabilities = true}},
      [&](const data::Dataset& part) {
        return on_features ? whole.kept->train.rows_for(part) : whole.recipe.prepared(part);
      });
  if (is_chief()) {
    write_csv(folder.out_of_fold(), prediction_rows(result.predictions, whole.data.heads));
    write_csv(folder.folds(), score_rows(result));
  }
  return result.scores;
}

}  // namespace lockstep::recipes
