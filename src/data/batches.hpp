#pragma once

#include <algorithm>
#include <functional>
#include <span>

#include "core/call_site.hpp"
#include "data/examples.hpp"

namespace lockstep::data {

/// Positions of a pass, from `begin` up to `end`.
struct Rows {
  std::int64_t begin = 0;
  std::int64_t end = 0;

  [[nodiscard]] std::int64_t size() const { return end - begin; }
  bool operator==(const Rows&) const = default;
};

/// One process's part of each batch.
struct Share {
  int part = 0;
  /// The rows of a full part, from those of the batch. Without it, there is one part.
  std::function<std::int64_t(std::int64_t)> rows_in_part{};
};

/// How a pass is cut into batches.
struct BatchPlan {
  SharedExamples examples;
  /// The examples that are in a batch: a dropped remainder is not.
  std::int64_t count = 0;
  std::int64_t batch_size = 0;
  std::int64_t batches = 0;
  /// The line that errors are blamed on, so that they read alike whichever thread meets them.
  SourceLine where;
  std::vector<BatchStage> stages{};
  Random random{0};

  [[nodiscard]] bool needs_all_rows() const {
    return std::ranges::any_of(stages, &BatchStage::needs_all_rows);
  }
  /// Puts the stacked rows through the stages.
  [[nodiscard]] Arrays staged(Arrays batch, Rows rows) const;

  [[nodiscard]] Rows rows(std::int64_t batch, const Share& share = {}) const {
    const std::int64_t begin = batch * batch_size;
    const std::int64_t size = std::min(batch_size, count - begin);
    const std::int64_t each = share.rows_in_part ? share.rows_in_part(size) : size;
    return {begin + std::min(size, share.part * each),
            begin + std::min(size, (share.part + 1) * each)};
  }
};

Pass make_pass(BatchPlan plan, const PrefetchOptions& options);

/// `Batch::read_part`, for parts of any size.
Arrays read_share(const Batch& batch, const Share& share);

/// Stacks one or more examples, which were got from positions `begin` onwards.
Arrays stack(const Examples& examples, std::int64_t begin, std::span<const Arrays> rows);

/// Copies rows straight from `examples.table()`.
Arrays gather(const Examples& examples, Rows rows);

}  // namespace lockstep::data
