#include "train/feeding.hpp"

#include <map>

#include "core/interrupt.hpp"
#include "data/skipping.hpp"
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

/// A batch that is followed by padding, up to `slots` rows.
struct PaddedBatch {
  /// `own` are the real rows among this rank's `own_slots`. Padding repeats an example, so it
  /// passes every check that the examples pass.
  [[nodiscard]] Feed feed(const Arrays& own, std::int64_t own_slots, bool is_shared) const {
    const std::int64_t rows = own.begin()->second.shape()[0];
    const Arrays filler = rows > 0 ? own : batch.read_part(0, static_cast<int>(batch.rows()));
    Feed result{.arrays = {}, .context = {slots, std::bind_front(&PaddedBatch::describe, *this)}};
    if (is_shared) result.share_of = batch;
    for (const auto& [name, feature] : own) {
      std::vector<Array> parts(1 + own_slots - rows, filler[name].rows(0, 1));
      parts[0] = feature;
      result.arrays.set(name, rows == own_slots ? feature : concatenate(parts));
    }
    Array weights(f32, {own_slots});
    std::fill_n(weights.mutable_values().begin(), rows, 1.F);
    result.arrays.set(row_weights, weights);
    return result;
  }

  [[nodiscard]] std::string describe(std::int64_t row) const {
    return batch.describe(row < batch.rows() ? row : 0);
  }

  [[nodiscard]] Array without_padding(const std::string& name, const Array& result) const {
    if (result.shape().rank() == 0 || result.shape()[0] != slots) {
      fail("the output \"{}\" is {}, which lacks a row for each of the batch's {} examples.", name,
           to_string(type_of(result)), slots);
    }
    return result.rows(0, batch.rows());
  }

  data::Batch batch;
  std::int64_t slots;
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
      keep_(std::move(keep)) {
  // In a trace, a batch of one cannot be told from another axis of size 1, and may round otherwise.
  if (state_of(step_).strategy.is_exact()) batch_size_ = std::max<std::int64_t>(batch_size_, 2);
}

Arrays PaddedPass::run(std::int64_t number, bool wants_rows) const {
  const Strategy& strategy = state_of(step_).strategy;
  // Every batch is shared out as a full one is.
  const data::Share usual = own_share(strategy);
  const std::int64_t part = usual.rows_in_part ? usual.rows_in_part(batch_size_) : batch_size_;
  const std::int64_t own_slots = std::clamp<std::int64_t>(batch_size_ - usual.part * part, 0, part);
  const PaddedBatch padded{pass_[number], batch_size_};
  Arrays kept;
  const Arrays results = state_of(step_).run([&] {
    throw_if_interrupted();
    const Arrays own =
        data::read_share(padded.batch, {usual.part, [=](std::int64_t) { return part; }});
    for (const std::string& name : keep_) kept.set(name, own[name]);
    return padded.feed(own, own_slots, rank_info(strategy).ranks > 1);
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
