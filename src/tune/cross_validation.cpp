#include "tune/cross_validation.hpp"

#include <numeric>
#include <unordered_map>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/examples.hpp"

namespace lockstep::tune {
namespace {

/// Finds examples of a dataset's parts in the whole.
class Positions {
 public:
  explicit Positions(const data::Dataset& whole) {
    const data::SharedExamples examples = state_of(whole).open_pass(0);
    for (std::int64_t i = 0; i < examples->size(); ++i) by_identity_[examples->identity(i)] = i;
  }

  [[nodiscard]] data::Dataset of(const data::Dataset& part) const {
    const data::SharedExamples examples = state_of(part).open_pass(0);
    std::vector<std::int64_t> found(examples->size());
    for (std::int64_t i = 0; i < examples->size(); ++i) {
      found[i] = by_identity_.at(examples->identity(i));
    }
    return data::arrays({{position_feature, Array({examples->size()}, found)}});
  }

 private:
  std::unordered_map<std::uint64_t, std::int64_t> by_identity_;
};

Array reordered(const Array& array, const std::vector<std::int64_t>& order) {
  std::vector<Array> rows;
  rows.reserve(order.size());
  for (const std::int64_t row : order) rows.push_back(array.rows(row, row + 1));
  return concatenate(rows);
}

Arrays in_order(const std::vector<Arrays>& folds) {
  Arrays joined;
  for (const std::string& name : folds[0].names()) {
    std::vector<Array> parts;
    parts.reserve(folds.size());
    for (const Arrays& fold : folds) parts.push_back(fold[name]);
    joined.set(name, concatenate(parts));
  }
  const std::span<const std::int64_t> positions = joined[position_feature].values<std::int64_t>();
  std::vector<std::int64_t> order(positions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t row) { return positions[row]; });
  Arrays sorted;
  for (const auto& [name, array] : joined) {
    if (name != position_feature) sorted.set(name, reordered(array, order));
  }
  return sorted;
}

Scores means_of(const std::vector<Scores>& folds) {
  Scores means;
  for (const std::string& name : folds[0].names()) {
    double total = 0;
    for (const Scores& scores : folds) total += scores[name];
    means.set(name, total / static_cast<double>(folds.size()));
  }
  return means;
}

}  // namespace

CrossValidation cross_validate(const data::Dataset& dataset, const FoldFunction& train,
                               const CrossValidationOptions& options, Location where) {
  const CallSite site(where);
  if (!train) fail("cross-validation was given no function to train with.");
  PredictOptions wanted = options.predict;
  wanted.keep.push_back(position_feature);
  std::vector<Arrays> predictions;
  const auto predict = [&](const Model& model, const data::Dataset& unseen, int fold) {
    Arrays& own = predictions.emplace_back(model.predict(unseen, wanted));
    if (own.contains("fold")) {
      fail("the predictions have a \"fold\" of their own.",
           Hint("Give that output or feature another name."));
    }
    const std::int64_t rows = own[position_feature].elements();
    own.set("fold", Array({rows}, std::vector<std::int32_t>(rows, fold)));
  };
  const auto prepare = [&](const data::Dataset& part) {
    return options.prepare ? part.map(options.prepare) : part;
  };
  CrossValidation result = run_folds(dataset, data::folds(dataset, options.folds, options.split),
                                     train, options.predict.batch_size, prepare, predict);
  result.predictions = in_order(predictions);
  return result;
}

CrossValidation run_folds(const data::Dataset& dataset, const std::vector<data::Split>& splits,
                          const FoldFunction& train, std::int64_t batch_size,
                          const Preparation& prepare, const FoldPredictor& predict) {
  const Positions positions(dataset);
  CrossValidation result;
  for (int fold = 1; fold <= std::ssize(splits); ++fold) {
    const data::Split& split = splits[fold - 1];
    const Model trained = train(split, fold);
    const data::Dataset unseen = prepare(split.validation);
    Scores& scores = result.folds.emplace_back();
    for (const auto& [name, value] : trained.evaluate(unseen, {batch_size})) {
      scores.set("val_" + name, value);
    }
    predict(trained, unseen.zip(positions.of(unseen)), fold);
  }
  result.scores = means_of(result.folds);
  return result;
}

}  // namespace lockstep::tune
