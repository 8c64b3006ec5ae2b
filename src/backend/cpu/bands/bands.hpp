#pragma once

#include <optional>

#include "backend/cpu/cpu_backend.hpp"
#include "backend/cpu/stages.hpp"

// A batch's activations are far larger than any cache, so a kernel that runs on all of them fetches
// from memory what the last one has just written. Where neighbouring kernels treat each image on
// its own, a thread takes a band of a few images through all of them. What only they use is then
// never larger than a band, and stays in the cache.
namespace lockstep::backend::cpu {

/// How a stage comes apart along the first axis.
struct BandAccess {
  std::int64_t images;
  /// Smaller bands would cost it more than they save.
  std::int64_t least_band;
  /// What it reads or writes image by image. Its other reads are whole, and its other writes are
  /// sums over the images.
  std::vector<Id> banded;
  /// In exact mode, the only band that it may have, and must, since that decides its bits; or 0.
  std::int64_t fixed_band = 0;

  [[nodiscard]] bool is_banded(Id id) const { return contains(banded, id); }
};

/// Nothing for a stage that mixes images.
std::optional<BandAccess> access_of(const Stages& stages, int stage, const BandSizes& sizes);

/// Stages that one kernel runs.
struct Chain {
  std::vector<int> stages{};
  /// For each stage. Empty where a single stage runs on the whole batch.
  std::vector<BandAccess> accesses{};
  /// The images in a band.
  std::int64_t band = 0;
};

/// All stages, in an order in which they can run. `kernels` has the one for each whole stage.
std::vector<Chain> find_chains(const Stages& stages, const Kernels& kernels, int threads,
                               const BandSizes& sizes);

/// `is_read_outside` says, by node, whether anything but this chain needs a value.
std::unique_ptr<Kernel> make_band_kernel(const Stages& stages, const Chain& chain,
                                         const std::vector<bool>& is_read_outside, int threads);

}  // namespace lockstep::backend::cpu
