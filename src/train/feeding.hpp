#pragma once

#include "core/handles.hpp"
#include "lockstep/model.hpp"

namespace lockstep {

/// One of the three forms, or none.
struct Examples::State {
  std::optional<data::Dataset> dataset{};
  Arrays features{};
  std::optional<Array> x{};
  std::optional<Array> y{};
};

bool has_examples(const Examples& examples);

/// `data::without_bad_examples`. If that fails or is interrupted on one rank, it throws on all.
data::Dataset good_examples(const Strategy& strategy, const data::Dataset& dataset);

/// The examples as batches. Arrays are shuffled for training, by the model's seed.
data::Dataset as_batches(const Model& model, const Examples& examples, std::int64_t batch_size,
                         Mode mode);

/// A dataset's passes, end to end.
class BatchStream {
 public:
  explicit BatchStream(data::Dataset batches) : batches_(std::move(batches)) {}

  [[nodiscard]] std::int64_t pass_size() const { return batches_.batches(); }

  data::Batch at(std::int64_t position) {
    if (const std::int64_t wanted = position / pass_size(); wanted != number_) {
      pass_ = batches_.pass(wanted);
      number_ = wanted;
    }
    return (*pass_)[position % pass_size()];
  }

 private:
  data::Dataset batches_;
  std::optional<data::Pass> pass_;
  std::int64_t number_ = -1;
};

/// A feature that `run_padded` adds: `f32[batch]`, 1 for an example and 0 for padding.
inline const std::string row_weights = "lockstep/row_weights";

/// Runs a step on any batch of a dataset, with a short last batch padded so that nothing is
/// compiled for it.
class PaddedPass {
 public:
  /// `keep` names features to hand on beside the results.
  PaddedPass(Function step, const data::Dataset& batches, std::vector<std::string> keep = {});

  [[nodiscard]] std::int64_t size() const { return pass_.size(); }
  /// The results and the kept features, with a row for each example, if `wants_rows`.
  Arrays run(std::int64_t number, bool wants_rows = true) const;

 private:
  Function step_;
  data::Pass pass_;
  std::int64_t batch_size_;
  std::vector<std::string> keep_;
};

/// For `run_padded`.
struct PaddedRun {
  /// Features to hand on beside the results.
  std::vector<std::string> keep{};
  /// The batch to begin with.
  std::int64_t first = 0;
  std::function<void()> before_each{};
  /// It gets a batch's results and kept features, with a row for each example.
  std::function<void(const Arrays&)> after_each{};
  /// As in Model::State.
  std::function<void(std::int64_t batch, std::int64_t batches, bool is_done)> on_batch{};
};

/// Goes through a PaddedPass. It can be interrupted before each batch.
void run_padded(const Function& step, const data::Dataset& batches, const PaddedRun& run = {});
/// The same, and returns the rows of all batches, joined.
Arrays collect_padded(const Function& step, const data::Dataset& batches, PaddedRun run);

}  // namespace lockstep
