#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/types.hpp"
#include "lockstep/data.hpp"
#include "lockstep/summary.hpp"

namespace lockstep {

/// What a step's reports need to know of the call that ran it.
struct StepContext {
  /// The rows of the whole batch, and where each came from. 0 where the inputs are plain arrays.
  std::int64_t rows = 0;
  std::function<std::string(std::int64_t row)> describe_row{};
  /// From 1, inside `fit`; elsewhere 0.
  std::int64_t step = 0;
  int epoch = 0;
  /// Set if this run's summaries are to be kept, under `log_step`.
  std::shared_ptr<summary::Writer::State> log{};
  std::int64_t log_step = 0;
};

/// The inputs of one step, as this process holds them.
struct Feed {
  /// The type that a step sees, for the whole batch.
  [[nodiscard]] Type type_in_step(const Array& input) const {
    return {input.dtype() == i64 ? i32 : input.dtype(),
            share_of ? input.shape().with(0, context.rows) : input.shape()};
  }

  /// Strings stay on the host, and so does a feature with nothing in it.
  [[nodiscard]] bool enters_step(const Array& input) const {
    if (input.dtype() == bytes) return false;
    return input.elements() > 0 || (share_of && input.shape().row().elements() > 0);
  }

  Arrays arrays;
  StepContext context{};
  /// Set where the arrays hold only this rank's rows of a batch.
  std::optional<data::Batch> share_of{};
};

}  // namespace lockstep
