#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "lockstep/data.hpp"

namespace lockstep::data {

/// The examples of one pass, in their order: a source, or a stage around other examples. Any number
/// of threads may use them at once.
class Examples {
 public:
  virtual ~Examples() = default;

  [[nodiscard]] virtual std::int64_t size() const = 0;
  /// An error names the example.
  [[nodiscard]] virtual Arrays get(std::int64_t position) const = 0;
  /// Where an example came from, for messages.
  [[nodiscard]] virtual std::string describe(std::int64_t position) const = 0;
  /// A number that follows an example through every change of order, and keys its randomness.
  [[nodiscard]] virtual std::int64_t identity(std::int64_t position) const { return position; }
  /// Where each example is just row `identity(position)` of some arrays, those arrays; else null.
  [[nodiscard]] virtual const Arrays* table() const { return nullptr; }
};

using SharedExamples = std::shared_ptr<const Examples>;

struct Dataset::State {
  /// Plans a pass, given the randomness of its seed and number. It reads no example.
  std::function<SharedExamples(const Random& pass)> open;
  /// How many examples `open` gives.
  std::int64_t size = 0;
  /// The stages so far. Each forks the pass's randomness by its own number.
  std::uint64_t stages = 0;

  std::uint64_t seed = 0;
  std::int64_t batch_size = 0;
  BatchOptions batch{};
  PrefetchOptions prefetch{};
};

/// A dataset with no stages.
Dataset from_source(SharedExamples source);

}  // namespace lockstep::data
