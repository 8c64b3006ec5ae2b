// Gathers neighbouring stages into chains. A stage that cannot join, such as one that works out a
// BatchNorm's scale, moves in front of the chain or behind it where its operands allow.
#include <unordered_set>

#include "backend/cpu/bands/bands.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

class Chainer {
 public:
  Chainer(const Stages& stages, const Kernels& kernels, int threads, const BandSizes& sizes)
      : stages_(stages), kernels_(kernels), threads_(threads), sizes_(sizes) {}

  std::vector<Chain> run() && {
    for (int stage = 0; stage < stages_.size(); ++stage) {
      // Replicas must meet in one order, however many threads each has.
      if (graph::family_of(stages_.op(stage)) == graph::Family::collective) close();
      std::optional<BandAccess> access = access_of(stages_, stage, sizes_);
      if (access && band_for(access->images, access->least_band) == 0) access.reset();
      if (access && !can_join(stage, *access)) {
        if (image_bytes(*access) * access->images >= sizes_.large_value) {
          close();
        } else {
          access.reset();
        }
      }
      if (access) {
        join(stage, *std::move(access));
      } else {
        pass_over(stage);
      }
    }
    close();
    return std::move(done_);
  }

 private:
  /// The smallest band that keeps the threads busy, with `least` images for each thread of its
  /// team; or 0. One image may be cut among a few threads.
  [[nodiscard]] std::int64_t band_for(std::int64_t images, std::int64_t least) const {
    // A few threads each need several bands, or they would read all weights for no gain.
    constexpr int many_teams = 4;
    constexpr int largest_team = 4;
    for (std::int64_t band = least; band <= images; ++band) {
      if (images % band != 0) continue;
      const auto [count, size] = teams_for(images / band, threads_);
      if (count == threads_ && 2 * band * count <= images) return band;
      if (count >= many_teams && size <= largest_team && (least == 1 || band >= least * size)) {
        return band;
      }
    }
    return 0;
  }

  [[nodiscard]] std::size_t image_bytes(const BandAccess& access) const {
    std::size_t most = 0;
    for (const Id id : access.banded) most = std::max(most, stages_.graph[id].type.byte_size());
    return most / access.images;
  }

  /// The packed weights that a stage reads in every band, or the sums that it adds to.
  [[nodiscard]] std::size_t weight_bytes(int stage, const BandAccess& access) const {
    std::size_t size = kernels_[stage]->packed_size;
    for (const Id id : kernels_[stage]->writes) {
      if (!access.is_banded(id)) size += stages_.graph[id].type.byte_size();
    }
    return size;
  }

  [[nodiscard]] bool can_join(int stage, const BandAccess& access) const {
    if (open_.stages.empty() || access.images != open_.accesses[0].images) return false;
    for (const Id id : kernels_[stage]->reads) {
      if (ready_later_.contains(id) || (in_bands_.contains(id) && !access.is_banded(id)))
        return false;
    }
    if (weight_bytes_ + weight_bytes(stage, access) > sizes_.weight_bytes) return false;
    const std::size_t own = image_bytes(access);
    const std::int64_t own_band = band_for(access.images, access.least_band);
    return std::max(open_.band, own_band) * std::max(image_bytes_, own) <=
           std::max({sizes_.band_bytes, open_.band * image_bytes_, own_band * own});
  }

  void join(int stage, BandAccess access) {
    for (const Id id : kernels_[stage]->writes) {
      (access.is_banded(id) ? in_bands_ : ready_later_).insert(id);
    }
    open_.band = std::max(open_.band, band_for(access.images, access.least_band));
    image_bytes_ = std::max(image_bytes_, image_bytes(access));
    weight_bytes_ += weight_bytes(stage, access);
    open_.stages.push_back(stage);
    open_.accesses.push_back(std::move(access));
  }

  void pass_over(int stage) {
    const Kernel& kernel = *kernels_[stage];
    if (std::ranges::none_of(kernel.reads, [&](Id id) {
          return in_bands_.contains(id) || ready_later_.contains(id);
        })) {
      done_.push_back({.stages = {stage}});
      return;
    }
    behind_.push_back(stage);
    ready_later_.insert(kernel.writes.begin(), kernel.writes.end());
  }

  void close() {
    if (open_.stages.size() > 1) {
      done_.push_back(std::move(open_));
    } else if (!open_.stages.empty()) {
      done_.push_back({.stages = open_.stages});
    }
    for (const int stage : behind_) done_.push_back({.stages = {stage}});
    open_ = {};
    image_bytes_ = 0;
    weight_bytes_ = 0;
    behind_.clear();
    in_bands_.clear();
    ready_later_.clear();
  }

  const Stages& stages_;
  const Kernels& kernels_;
  int threads_;
  BandSizes sizes_;
  std::vector<Chain> done_;
  Chain open_;
  /// Of the largest value that the open chain cuts.
  std::size_t image_bytes_ = 0;
  std::size_t weight_bytes_ = 0;
  /// The stages that wait for it.
  std::vector<int> behind_;
  /// What it makes band by band, and what is there only once it has ended.
  std::unordered_set<Id> in_bands_;
  std::unordered_set<Id> ready_later_;
};

}  // namespace

std::vector<Chain> find_chains(const Stages& stages, const Kernels& kernels, int threads,
                               const BandSizes& sizes) {
  return Chainer(stages, kernels, threads, sizes).run();
}

}  // namespace lockstep::backend::cpu
