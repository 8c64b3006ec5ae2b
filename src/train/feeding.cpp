#include "train/feeding.hpp"

#include "strategy/traced_step.hpp"
#include "train/model_state.hpp"

namespace lockstep {
namespace {

constexpr std::int64_t default_batch_size = 32;

Arrays named_features(const Model& model, const Examples& examples) {
  if (!examples.x) return examples.features;
  const std::vector<std::string> inputs = model.input_names();
  if (inputs.size() != 1) {
    fail("the model has the inputs {}.\n  Pass ls::Arrays, with an array for each name.",
         quoted_list(inputs));
  }
  Arrays features = {{inputs[0], *examples.x}};
  if (examples.y) features.set(resolve_output(model, {}), *examples.y);
  return features;
}

/// Padding repeats the last example, so it passes every check that the examples pass.
Arrays padded(const Arrays& features, std::int64_t rows, std::int64_t size) {
  Arrays result;
  for (const auto& [name, feature] : features) {
    std::vector<Array> parts(1 + size - rows, feature.rows(rows - 1, rows));
    parts[0] = feature;
    result.set(name, rows == size ? feature : concatenate(parts));
  }
  Array weights(f32, {size});
  std::fill_n(weights.mutable_values().begin(), rows, 1.F);
  result.set(row_weights, weights);
  return result;
}

}  // namespace

bool has_examples(const Examples& examples) {
  return examples.dataset || examples.x || !examples.features.empty();
}

data::Dataset as_batches(const Model& model, const Examples& examples, std::int64_t batch_size,
                         Mode mode) {
  if (!has_examples(examples)) fail("no examples were given.");
  const std::int64_t size = batch_size != 0 ? batch_size : default_batch_size;
  if (!examples.dataset) {
    const data::Dataset rows = data::arrays(named_features(model, examples));
    return (mode == Mode::training ? rows.shuffle().with_seed(model.state().seed) : rows)
        .batch(size);
  }
  const data::Dataset& dataset = *examples.dataset;
  if (dataset.batch_size() == 0) return dataset.batch(size);
  if (batch_size != 0 && batch_size != dataset.batch_size()) {
    fail("batch_size is {}, but the dataset is in batches of {} already.\n  Set only one of them.",
         batch_size, dataset.batch_size());
  }
  return dataset;
}

void run_padded(const Function& step, const data::Dataset& batches,
                const std::function<void(const Arrays& features, const Arrays& results)>& use) {
  const std::int64_t size = std::min(batches.batch_size(), batches.examples());
  for (const data::Batch& batch : batches.pass()) {
    const Arrays features = batch.read();
    Arrays results;
    try {
      results = step(padded(features, batch.rows(), size));
    } catch (const CheckFailure& failure) {
      if (failure.rows != size) throw;
      throw failure.about(batch.describe(std::min(failure.row, batch.rows() - 1)));
    }
    Arrays trimmed;
    for (const auto& [name, result] : results) {
      if (result.shape().rank() == 0 || result.shape()[0] != size) {
        fail("the output \"{}\" is {}, which lacks a row for each of the batch's {} examples.",
             name, to_string(type_of(result)), size);
      }
      trimmed.set(name, result.rows(0, batch.rows()));
    }
    use(features, trimmed);
  }
}

}  // namespace lockstep
