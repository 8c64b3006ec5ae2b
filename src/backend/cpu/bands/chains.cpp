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
      if (access && !can_join(stage, *access)) {
        const bool is_large = image_bytes(*access) * access->images >= sizes_.large_value;
        if (access->fixed_band > 0 || (is_large && band_for(*access) > 0)) {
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
  [[nodiscard]] std::int64_t band_for(const BandAccess& access) const {
    if (access.fixed_band > 0) return access.fixed_band;
    const std::int64_t images = access.images;
    const std::int64_t least = access.least_band;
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

  /// Whether a stage can go along with another's fixed band.
  [[nodiscard]] static bool suits(const BandAccess& access, std::int64_t band) {
    return access.least_band <= 2 * band;
  }

  [[nodiscard]] bool can_join(int stage, const BandAccess& access) const {
    if (open_.stages.empty() || access.images != open_.accesses[0].images) return false;
    for (const Id id : kernels_[stage]->reads) {
      if (ready_later_.contains(id) || (in_bands_.contains(id) && !access.is_banded(id)))
        return false;
    }
    if (weight_bytes_ + weight_bytes(stage, access) > sizes_.weight_bytes) return false;
    if (is_fixed_ && access.fixed_band > 0) return access.fixed_band == open_.band;
    if (is_fixed_) return suits(access, open_.band);
    if (access.fixed_band > 0) {
      return std::ranges::all_of(
          open_.accesses, [&](const BandAccess& each) { return suits(each, access.fixed_band); });
    }
    const std::size_t own = image_bytes(access);
    const std::int64_t own_band = band_for(access);
    return own_band > 0 &&
           std::max(open_.band, own_band) * std::max(image_bytes_, own) <=
               std::max({sizes_.band_bytes, open_.band * image_bytes_, own_band * own});
  }

  void join(int stage, BandAccess access) {
    for (const Id id : kernels_[stage]->writes) {
      (access.is_banded(id) ? in_bands_ : ready_later_).insert(id);
    }
    if (!is_fixed_) open_.band = std::max(open_.band, band_for(access));
    if (access.fixed_band > 0) open_.band = access.fixed_band;
    is_fixed_ = is_fixed_ || access.fixed_band > 0;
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
    if (open_.stages.size() > 1 || is_fixed_) {
      done_.push_back(std::move(open_));
    } else if (!open_.stages.empty()) {
      done_.push_back({.stages = open_.stages});
    }
    for (const int stage : behind_) done_.push_back({.stages = {stage}});
    open_ = {};
    is_fixed_ = false;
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
  /// Whether one of its stages has a fixed band.
  bool is_fixed_ = false;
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
