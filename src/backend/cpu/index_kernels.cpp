#include <cmath>
#include <cstring>
#include <numeric>

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/simd.hpp"

namespace lockstep::backend::cpu {
namespace {

/// What a gather and its adjoint have in common. A *plane* is one `[length, inner]` of the table.
class LookupKernel : public Kernel {
 protected:
  LookupKernel(const Graph& graph, Id id, Id table)
      : Kernel(graph, id),
        sizes_(graph[id].get<attr::Gather>(), graph[table].type.shape,
               graph[graph[id].operands[1]].type.shape) {}

  [[nodiscard]] std::int64_t planes() const { return sizes_.batch * sizes_.outer; }

  /// Calls `visit(pick, row)` for a plane's picks from `begin` up to `end`. Both count the rows of
  /// all planes: those of the slices, and those of the table.
  void for_each_pick(const Memory& memory, std::int64_t plane, std::int64_t begin, std::int64_t end,
                     const auto& visit) const {
    const std::int32_t* const indices =
        memory.as<std::int32_t>(reads[1]) + plane / sizes_.outer * sizes_.picks;
    for (std::int64_t pick = begin; pick < end; ++pick) {
      visit(plane * sizes_.picks + pick,
            plane * sizes_.length + std::clamp<std::int64_t>(indices[pick], 0, sizes_.length - 1));
    }
  }

  /// Shares `width` items of each plane among the threads, and calls `work(plane, begin, end)`.
  void share_out(int parts, std::int64_t width, const auto& work) const {
    for_each_part(parts, planes() * width, [&](int, std::int64_t begin, std::int64_t end) {
      for (std::int64_t plane = begin / width; plane * width < end; ++plane) {
        work(plane, std::max<std::int64_t>(begin - plane * width, 0),
             std::min(end - plane * width, width));
      }
    });
  }

  graph::GatherSizes sizes_;
};

class GatherKernel : public LookupKernel {
 public:
  GatherKernel(const Graph& graph, Id id, int threads)
      : LookupKernel(graph, id, graph[id].operands[0]),
        row_size_(sizes_.inner * traits_of(graph[id].type.dtype).size),
        parts_(parts_for(planes() * sizes_.picks, graph[id].type.shape.elements(), threads)) {}

  void run(const Memory& memory) override {
    const std::byte* const table = memory.values[reads[0]];
    std::byte* const slices = memory.values[writes[0]];
    const auto copy_rows_of = [&](auto size) {
      share_out(
          parts_, sizes_.picks, [&](std::int64_t plane, std::int64_t begin, std::int64_t end) {
            for_each_pick(memory, plane, begin, end, [&](std::int64_t pick, std::int64_t row) {
              std::memcpy(slices + pick * size, table + row * size, size);
            });
          });
    };
    // With a size that the compiler knows, a single element costs no call.
    if (row_size_ == sizeof(float))
      return copy_rows_of(std::integral_constant<int, sizeof(float)>());
    copy_rows_of(row_size_);
  }

 private:
  std::size_t row_size_;
  int parts_;
};

/// Threads share the columns, so each sum is taken in the order of the indices, by one thread.
class ScatterAddKernel : public LookupKernel {
 public:
  ScatterAddKernel(const Graph& graph, Id id, int threads)
      : LookupKernel(graph, id, id),
        strips_(ceil_div(sizes_.inner, strip)),
        parts_(parts_for(planes() * strips_,
                         planes() * (sizes_.length + sizes_.picks) * sizes_.inner, threads)) {}

  void run(const Memory& memory) override {
    const std::int64_t inner = sizes_.inner;
    share_out(parts_, strips_, [&](std::int64_t plane, std::int64_t begin, std::int64_t end) {
      const float* const slices = memory.floats(reads[0]) + begin * strip;
      float* const table = memory.floats(writes[0]) + begin * strip;
      const std::int64_t count = std::min(end * strip, inner) - begin * strip;
      for (std::int64_t row = 0; row < sizes_.length; ++row) {
        std::fill_n(table + (plane * sizes_.length + row) * inner, count, 0.F);
      }
      for_each_pick(memory, plane, 0, sizes_.picks, [&](std::int64_t pick, std::int64_t row) {
        if (count >= strip) return simd::add_to(table + row * inner, slices + pick * inner, count);
        for (std::int64_t i = 0; i < count; ++i) table[row * inner + i] += slices[pick * inner + i];
      });
    });
  }

 private:
  /// The floats in a cache line.
  static constexpr std::int64_t strip = 16;

  std::int64_t strips_;
  int parts_;
};

template <class T>
class TopKKernel : public Kernel {
 public:
  TopKKernel(const Graph& graph, Id id, int threads)
      : Kernel(graph, id),
        length_(graph[graph[id].operands[0]].type.shape[-1]),
        k_(graph[id].type.shape[-1]),
        rows_(graph[id].type.shape.elements() / k_),
        parts_(parts_for(rows_, rows_ * length_, threads)) {
    scratch_size = parts_ * length_ * sizeof(std::int32_t);
  }

  void run(const Memory& memory) override {
    for_each_part(parts_, rows_, [&](int part, std::int64_t begin, std::int64_t end) {
      std::int32_t* const order = reinterpret_cast<std::int32_t*>(memory.scratch) + part * length_;
      for (std::int64_t row = begin; row < end; ++row) {
        const T* const values = memory.as<T>(reads[0]) + row * length_;
        std::iota(order, order + length_, 0);
        std::partial_sort(order, order + k_, order + length_, [&](std::int32_t a, std::int32_t b) {
          return is_above(values[a], values[b]) || (a < b && !is_above(values[b], values[a]));
        });
        std::copy_n(order, k_, memory.as<std::int32_t>(writes[0]) + row * k_);
      }
    });
  }

 private:
  static bool is_above(T a, T b) { return a > b || (std::isnan(a) && !std::isnan(b)); }

  std::int64_t length_;
  std::int64_t k_;
  std::int64_t rows_;
  int parts_;
};

}  // namespace

std::unique_ptr<Kernel> make_index(const Graph& graph, Id id, int threads) {
  switch (static_cast<graph::IndexOp>(graph[id].op)) {
    case graph::IndexOp::gather: return std::make_unique<GatherKernel>(graph, id, threads);
    case graph::IndexOp::scatter_add: return std::make_unique<ScatterAddKernel>(graph, id, threads);
    case graph::IndexOp::top_k:
      if (graph[graph[id].operands[0]].type.dtype == i32) {
        return std::make_unique<TopKKernel<std::int32_t>>(graph, id, threads);
      }
      return std::make_unique<TopKKernel<float>>(graph, id, threads);
  }
  unreachable();
}

}  // namespace lockstep::backend::cpu
