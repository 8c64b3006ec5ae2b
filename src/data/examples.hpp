#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "core/call_site.hpp"
#include "core/handles.hpp"
#include "lockstep/data.hpp"

namespace lockstep::data {

class SkipLog;

/// The examples of one pass, in their order: a source, or a stage around other examples. Any number
/// of threads may use them at once.
class Examples {
 public:
  virtual ~Examples() = default;

  /// It may be `endless`.
  [[nodiscard]] virtual std::int64_t size() const = 0;
  /// An error names the example.
  [[nodiscard]] virtual Arrays get(std::int64_t position) const = 0;
  /// One feature, which a source may know without reading the example. It may give others too.
  [[nodiscard]] virtual Arrays peek(std::int64_t position, const std::string& /*feature*/) const {
    return get(position);
  }
  /// Where an example came from, for messages. It reads nothing.
  [[nodiscard]] virtual std::string describe(std::int64_t position) const = 0;
  /// A number that follows an example through every change of order, and keys its randomness.
  [[nodiscard]] virtual std::uint64_t identity(std::int64_t position) const { return position; }
  /// Where each example is just row `table_row(position)` of some arrays, those arrays; else null.
  [[nodiscard]] virtual const Arrays* table() const { return nullptr; }
  [[nodiscard]] virtual std::int64_t table_row(std::int64_t position) const { return position; }
};

using SharedExamples = std::shared_ptr<const Examples>;

/// Plans a pass, given its randomness. It reads no example.
using Opener = std::function<SharedExamples(const Random& pass)>;

/// A stage that gives each of its input's examples at the same position, changed in some way.
class InPlaceStage : public Examples {
 public:
  explicit InPlaceStage(SharedExamples input) : input_(std::move(input)) {}

  std::int64_t size() const override { return input_->size(); }
  std::string describe(std::int64_t position) const override { return input_->describe(position); }
  std::uint64_t identity(std::int64_t position) const override {
    return input_->identity(position);
  }

 protected:
  [[nodiscard]] const Examples& input() const { return *input_; }

 private:
  SharedExamples input_;
};

/// What is done to a batch once its rows have been stacked.
struct BatchStage {
  std::shared_ptr<const RandomTransform> transform;
  SourceLine where;
  /// False if it does the same to any share of the rows, as renaming does.
  bool needs_all_rows = true;
};

struct Dataset::State {
  Opener open;
  /// How many examples `open` gives.
  std::int64_t size = 0;
  /// The stages so far. Each forks the pass's randomness by its own number.
  std::uint64_t stages = 0;
  /// A stage of each kind that some later ones cannot follow, as "shuffle() at train.cpp:41".
  std::string shuffled_by{};
  std::string randomised_by{};
  std::string repeated_by{};
  /// Those of the sources that skip bad examples.
  std::vector<std::shared_ptr<SkipLog>> skip_logs{};

  std::uint64_t seed = 0;
  std::int64_t batch_size = 0;
  BatchOptions batch{};
  PrefetchOptions prefetch{};
  std::vector<BatchStage> batch_stages{};

  /// Where to count bad examples, or null if they are errors.
  [[nodiscard]] SkipLog* skip_log() const {
    return skip_logs.empty() ? nullptr : skip_logs.front().get();
  }
  /// With nothing standing in for bad examples.
  [[nodiscard]] SharedExamples open_pass(std::int64_t number) const;
  /// Fails if batches have been made already, and if `earlier` names a stage.
  void allow(std::string_view stage, const std::string& earlier = {},
             std::string_view harm = {}) const;
};

Dataset from_state(Dataset::State state);

/// A batched dataset in which each of `sources`' names is a feature that has the values of the one
/// named there. Other features stay.
Dataset renamed(const Dataset& dataset, const Named<std::string>& sources);

/// A dataset with no stages. With a log, it skips bad examples.
Dataset from_source(SharedExamples source, std::shared_ptr<SkipLog> log = nullptr);

/// The examples at some positions of each pass, of which there must be at least one.
Dataset subset(const Dataset& dataset, std::vector<std::int64_t> positions);

}  // namespace lockstep::data
