#include "backend/cpu/transport.hpp"

#include <cstring>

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
  explicit LocalTransport(int replicas) : replicas_(replicas) {}

  [[nodiscard]] int replicas() const override { return replicas_; }
  [[nodiscard]] int first_replica() const override { return 0; }
  [[nodiscard]] int local_replicas() const override { return replicas_; }

  void all_reduce(std::span<std::byte* const> copies, const Type& type,
                  Reduction reduction) override {
    for (const std::byte* copy : copies.subspan(1)) {
      reduce_into(copies[0], copy, type.shape.elements(), type.dtype, reduction);
    }
    spread_first(copies, type.byte_size());
  }

  void all_gather(std::span<std::byte* const> copies, std::size_t part_size) override {
    for (std::size_t i = 1; i < copies.size(); ++i) {
      std::memcpy(copies[0] + i * part_size, copies[i] + i * part_size, part_size);
    }
    spread_first(copies, copies.size() * part_size);
  }

 private:
  static void spread_first(std::span<std::byte* const> copies, std::size_t size) {
    for (std::byte* copy : copies.subspan(1)) std::memcpy(copy, copies[0], size);
  }

  int replicas_;
};

}  // namespace

std::shared_ptr<Transport> make_local_transport(int replicas) {
  return std::make_shared<LocalTransport>(replicas);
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
