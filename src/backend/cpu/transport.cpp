#include "backend/cpu/transport.hpp"

#include <cstring>

#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"
#include "core/unreachable.hpp"

namespace lockstep::backend::cpu {
namespace {

using graph::Op;
using graph::Reduction;

Op combiner_of(Reduction reduction) {
  switch (reduction) {
    case Reduction::sum: return Op::add;
    case Reduction::max: return Op::maximum;
    case Reduction::min: return Op::minimum;
  }
  unreachable();
}

class LocalTransport : public Transport {
 public:
  LocalTransport(int replicas, int threads) : replicas_(replicas), threads_(threads) {}

  [[nodiscard]] int replicas() const override { return replicas_; }
  [[nodiscard]] int first_replica() const override { return 0; }
  [[nodiscard]] int local_replicas() const override { return replicas_; }

  void all_reduce(std::span<std::byte* const> copies, const Type& type,
                  Reduction reduction) override {
    all_reduce_in_pairs(copies, type, reduction);
  }

  void all_reduce_in_pairs(std::span<std::byte* const> copies, const Type& type,
                           Reduction reduction) override {
    // A block stays in the cache from the first replica's term to the last replica's copy.
    constexpr std::int64_t block = 4096;
    const std::int64_t count = type.shape.elements();
    const int parts = parts_for(count, count * (replicas_ - 1), threads_);
    for_each_part(parts, count, [&](int, std::int64_t begin, std::int64_t end) {
      for (; begin < end; begin += block) {
        const std::int64_t own = std::min(block, end - begin);
        const std::size_t at = begin * sizeof(simd::Lane);
        reduce_in_pairs(
            replicas_, [&](int i) { return copies[i] + at; }, own, type.dtype, reduction);
        spread_first(copies, at, own * sizeof(simd::Lane));
      }
    });
  }

  void all_gather(std::span<std::byte* const> copies, std::size_t part_size) override {
    for (std::size_t i = 1; i < copies.size(); ++i) {
      std::memcpy(copies[0] + i * part_size, copies[i] + i * part_size, part_size);
    }
    spread_first(copies, 0, copies.size() * part_size);
  }

 private:
  static void spread_first(std::span<std::byte* const> copies, std::size_t at, std::size_t size) {
    for (std::byte* copy : copies.subspan(1)) std::memcpy(copy + at, copies[0] + at, size);
  }

  int replicas_;
  int threads_;
};

}  // namespace

std::shared_ptr<Transport> make_local_transport(int replicas, int threads) {
  return std::make_shared<LocalTransport>(replicas, threads);
}

void reduce_into(void* totals, const void* more, std::int64_t count, DType dtype,
                 Reduction reduction) {
  const simd::Map map = simd::find_map(combiner_of(reduction), dtype, dtype);
  const std::int64_t in_vectors = count / simd::widest * simd::widest;
  map(totals, totals, more, totals, in_vectors, 0);

  simd::Lane ours[simd::widest] = {};
  simd::Lane theirs[simd::widest] = {};
  const std::size_t rest = (count - in_vectors) * sizeof(simd::Lane);
  std::memcpy(ours, static_cast<simd::Lane*>(totals) + in_vectors, rest);
  std::memcpy(theirs, static_cast<const simd::Lane*>(more) + in_vectors, rest);
  map(ours, ours, theirs, ours, simd::widest, 0);
  std::memcpy(static_cast<simd::Lane*>(totals) + in_vectors, ours, rest);
}

}  // namespace lockstep::backend::cpu
