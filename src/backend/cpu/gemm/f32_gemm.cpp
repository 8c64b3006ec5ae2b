#include "backend/cpu/gemm/f32_gemm.hpp"

#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

constexpr std::size_t workspace_size = simd::gemm_workspace * sizeof(float);
constexpr std::int64_t tile_rows = 6;

}  // namespace

std::size_t F32Gemm::scratch_size() const {
  return partition_.parts() * workspace_size + partition_.partials_size();
}

void F32Gemm::run(const Gemm& gemm, std::byte* scratch) const {
  if (partition_.parts() == 1) return simd::multiply(gemm, reinterpret_cast<float*>(scratch));
  std::byte* const partials = scratch + partition_.parts() * workspace_size;
  const GemmSize size{gemm.m, gemm.n, gemm.k};
  const int parts = partition_.parts(size);
  for_each_part(parts, parts, [&](int part, std::int64_t, std::int64_t) {
    const auto [rows, columns, depth, layer] = partition_.block(size, tile_rows, part);
    if (rows.count == 0 || columns.count == 0) return;
    float* const out = layer == 0 ? gemm.out : partition_.partial(partials, layer);
    const std::int64_t stride = layer == 0 ? gemm.out_stride : gemm.n;
    simd::multiply(
        {rows.count, columns.count, depth.count, gemm.a.from(rows.first, depth.first),
         gemm.b.from(depth.first, columns.first), out + rows.first * stride + columns.first, stride,
         gemm.accumulate && layer == 0},
        reinterpret_cast<float*>(scratch + part * workspace_size));
  });
  partition_.add_partials(size, partials, gemm.out, gemm.out_stride);
}

}  // namespace lockstep::backend::cpu
