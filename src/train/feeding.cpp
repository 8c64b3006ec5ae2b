#include "train/feeding.hpp"

#include <map>

#include "core/interrupt.hpp"
#include "data/skipping.hpp"
#include "graph/passes/split.hpp"
#include "strategy/function_state.hpp"
#include "train/model_state.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t default_batch_size = 32;

Arrays named_features(const Model& model, const Examples::State& examples) {
  if (!examples.x) return examples.features;
  const std::vector<std::string> inputs = model.input_names();
  if (inputs.size() != 1) {
    fail("the model has the inputs {}.", quoted_list(inputs),
         Hint("Pass ls::Arrays, with an array for each name."));
  }
  Arrays features = {{inputs[0], *examples.x}};
  if (examples.y) features.set(resolve_output(model, {}), *examples.y);
  return features;
}

/// A batch in which each rank's rows are followed by padding, up to `slots` rows a rank.
struct PaddedBatch {
  [[nodiscard]] std::int64_t rows_on(std::int64_t rank) const {
    return std::clamp<std::int64_t>(batch.rows() - rank * share(), 0, share());
  }
  [[nodiscard]] std::int64_t share() const { return graph::rows_per_replica(batch.rows(), ranks); }

  /// Padding repeats an example, so it passes every check that the examples pass.
  [[nodiscard]] Feed feed(const Arrays& own, int rank) const {
    const std::int64_t rows = rows_on(rank);
    const Arrays filler = rows > 0 ? own : batch.read_part(0, static_cast<int>(batch.rows()));
    Feed result{.arrays = {},
                .context = {slots * ranks, std::bind_front(&PaddedBatch::describe, *this)}};
    if (ranks > 1) result.share_of = batch;
    for (const auto& [name, feature] : own) {
      std::vector<Array> parts(1 + slots - rows, filler[name].rows(0, 1));
      parts[0] = feature;
      result.arrays.set(name, rows == slots ? feature : concatenate(parts));
    }
    Array weights(f32, {slots});
    std::fill_n(weights.mutable_values().begin(), rows, 1.F);
    result.arrays.set(row_weights, weights);
    return result;
  }

  [[nodiscard]] std::string describe(std::int64_t row) const {
    const bool is_padding = row % slots >= rows_on(row / slots);
    return batch.describe(is_padding ? 0 : row / slots * share() + row % slots);
  }

  [[nodiscard]] Array without_padding(const std::string& name, const Array& result) const {
    if (result.shape().rank() == 0 || result.shape()[0] != slots * ranks) {
      fail("the output \"{}\" is {}, which lacks a row for each of the batch's {} examples.", name,
           to_string(type_of(result)), slots * ranks);
    }
    if (ranks == 1) return result.rows(0, batch.rows());
    std::vector<Array> parts(ranks);
    for (int i = 0; i < ranks; ++i) parts[i] = result.rows(i * slots, i * slots + rows_on(i));
    return concatenate(parts);
  }

  data::Batch batch;
  std::int64_t slots;
  int ranks;
};

}  // namespace

Examples::Examples() : state_(std::make_shared<State>()) {}

Examples::Examples(data::Dataset dataset)
    : state_(std::make_shared<State>(State{.dataset = std::move(dataset)})) {}

Examples::Examples(Arrays features)
    : state_(std::make_shared<State>(State{.features = std::move(features)})) {}

Examples::Examples(Array x, Array y)
    : state_(std::make_shared<State>(State{.x = std::move(x), .y = std::move(y)})) {}

bool has_examples(const Examples& examples) {
  const Examples::State& state = state_of(examples);
  return state.dataset || state.x || !state.features.empty();
}

data::Dataset good_examples(const Strategy& strategy, const data::Dataset& dataset) {
  if (state_of(dataset).skip_log() == nullptr) return dataset;
  data::Dataset good = dataset;
  on_every_rank(strategy, "skip", [&] { good = data::without_bad_examples(dataset); });
  return good;
}

data::Dataset as_batches(const Model& model, const Examples& examples, std::int64_t batch_size,
                         Mode mode) {
  if (!has_examples(examples)) fail("no examples were given.");
  const Examples::State& given = state_of(examples);
  const std::int64_t size = batch_size != 0 ? batch_size : default_batch_size;
  if (!given.dataset) {
    const data::Dataset rows = data::arrays(named_features(model, given));
    return (mode == Mode::training ? rows.shuffle().with_seed(state_of(model).seed) : rows)
        .batch(size);
  }
  if (mode != Mode::training && given.dataset->examples() == data::endless) {
    fail("an endless dataset cannot be scored or predicted.",
         Hint("Leave out its repeat(), or add take()."));
  }
  data::Dataset dataset =
      mode == Mode::training ? *given.dataset : good_examples(model.strategy(), *given.dataset);
  if (dataset.batch_size() == 0) return dataset.batch(size);
  if (batch_size != 0 && batch_size != dataset.batch_size()) {
    fail("batch_size is {}, but the dataset is in batches of {} already.", batch_size,
         dataset.batch_size(), Hint("Set only one of them."));
  }
  return dataset;
}

PaddedPass::PaddedPass(Function step, const data::Dataset& batches, std::vector<std::string> keep)
    : step_(std::move(step)),
      pass_(batches.pass(0)),
      batch_size_(std::min(batches.batch_size(), batches.examples())),
      keep_(std::move(keep)) {}

Arrays PaddedPass::run(std::int64_t number, bool wants_rows) const {
  const Strategy& strategy = state_of(step_).strategy;
  const RankInfo place = rank_info(strategy);
  // A rank's replicas must share its slots evenly, or the step would pad them once more.
  const std::int64_t slots = place.ranks == 1
                                 ? batch_size_
                                 : graph::rows_per_replica(batch_size_, strategy.replicas()) *
                                       (strategy.replicas() / place.ranks);
  const PaddedBatch padded{pass_[number], slots, place.ranks};
  Arrays kept;
  const Arrays results = state_of(step_).run([&] {
    throw_if_interrupted();
    const Arrays own = padded.batch.read_part(place.rank, place.ranks);
    for (const std::string& name : keep_) kept.set(name, own[name]);
    return padded.feed(own, place.rank);
  });
  Arrays rows;
  if (!wants_rows) return rows;
  for (const auto& [name, result] : results) rows.set(name, padded.without_padding(name, result));
  for (const auto& [name, own] : kept) rows.set(name, all_gather_rows(strategy, own));
  return rows;
}

void run_padded(const Function& step, const data::Dataset& batches, const PaddedRun& run) {
  const PaddedPass pass(step, batches, run.keep);
  for (std::int64_t number = run.first; number < pass.size(); ++number) {
    if (run.before_each) run.before_each();
    if (run.on_batch) run.on_batch(number, pass.size(), false);
    const Arrays rows = pass.run(number, run.after_each != nullptr);
    if (run.on_batch) run.on_batch(number, pass.size(), true);
    if (run.after_each) run.after_each(rows);
  }
}

Arrays collect_padded(const Function& step, const data::Dataset& batches, PaddedRun run) {
  std::vector<std::string> names;
  std::map<std::string, std::vector<Array>> parts;
  run.after_each = [&](const Arrays& rows) {
    names = rows.names();
    for (const auto& [name, part] : rows) parts[name].push_back(part);
  };
  run_padded(step, batches, run);
  Arrays all;
  for (const std::string& name : names) all.set(name, concatenate(parts[name]));
  return all;
}

}  // namespace lockstep
