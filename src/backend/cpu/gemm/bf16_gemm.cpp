// The blocking of the bf16 GEMMs. A packed block of B stays in the L2 cache while strips of A pass
// it. A is read where it lies, unless it is transposed: pairs run along k, so then it is packed
// too.
#include "backend/cpu/gemm/bf16_gemm.hpp"

#include "backend/cpu/kernel.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

using Count = std::int64_t;
using simd::GemmStrip;
using simd::Output;
using simd::Pair;
using simd::panel_columns;
using simd::Panels;

constexpr Count strip_rows = GemmStrip::most_rows;
constexpr Count block_bytes = 320 << 10;
/// Blocks are cut at whole tiles of the widest kernel.
constexpr Count tile_columns = 3 * panel_columns;

/// The most rows that are packed in one call, and the depth of a transposed GEMM's block.
constexpr Count most_depth = 512;
/// The most columns in such a block of B, and in the chunk of A that passes it.
constexpr Count transposed_columns = 6 * tile_columns;
constexpr Count chunk_columns = 8 * panel_columns;

/// A spare line keeps the panels from sharing their sets in the cache.
Count panel_stride_for(Count pairs) { return (pairs | 1) * panel_columns; }

std::size_t bytes_of_panels(Count columns, Count stride) {
  return ceil_div(columns, panel_columns) * stride * sizeof(Pair);
}

/// Gives the offsets of a layout's rows, one after another.
class RowCursor {
 public:
  RowCursor(const RowLayout& layout, Count row)
      : layout_(layout),
        x_(row % layout.width),
        y_(row / layout.width % layout.height),
        line_(layout.first + row / layout.width / layout.height * layout.image_step +
              y_ * layout.line_step) {}

  Count next() {
    const Count offset = line_ + x_ * layout_.step;
    if (++x_ < layout_.width) return offset;
    x_ = 0;
    line_ += layout_.line_step;
    if (++y_ < layout_.height) return offset;
    y_ = 0;
    line_ += layout_.image_step - layout_.height * layout_.line_step;
    return offset;
  }

  std::span<const Count> next(std::span<Count> offsets) {
    for (Count& offset : offsets) offset = next();
    return offsets;
  }

 private:
  RowLayout layout_;
  Count x_;
  Count y_;
  Count line_;
};

template <class T>
void pack_elements(const T* from, const RightLayout& b, Range rows, Range columns, Panels to) {
  if (b.transposed) {
    return simd::pack_columns(from + b.rows.first + columns.first * b.rows.step + rows.first,
                              b.rows.step, rows.count, columns.count, to);
  }
  RowCursor cursor(b.rows, rows.first);
  std::array<Count, most_depth> offsets;
  for (Count done = 0; done < rows.count; done += most_depth) {
    const std::span some = std::span(offsets).first(std::min(most_depth, rows.count - done));
    simd::pack_rows(from + columns.first, cursor.next(some), columns.count,
                    {to.data + done / 2 * panel_columns, to.stride});
  }
}

/// Packs a part of the matrix that begins `offset` elements into the right operand.
void pack_right(const std::byte* data, Count offset, const RightLayout& b, Range rows,
                Range columns, Panels to) {
  if (b.dtype == f32) {
    pack_elements(reinterpret_cast<const float*>(data) + offset, b, rows, columns, to);
  } else {
    pack_elements(reinterpret_cast<const Bf16*>(data) + offset, b, rows, columns, to);
  }
}

/// The short rows of a plain matrix are read as eight streams within one page, which the processor
/// does not fetch ahead by itself.
void prefetch_strip(const Bf16* first, Count step, Count length) {
  constexpr Count line = 64 / sizeof(Bf16);
  constexpr Count most_lines = 8;
  for (Count row = 0; row < strip_rows; ++row) {
    for (Count k = 0; k < std::min(length, most_lines * line); k += line)
      __builtin_prefetch(first + row * step + k, 0, 2);
  }
}

Count depth_of(const PatchLayout& a) { return std::ssize(a.runs) * a.run_length; }

/// The strips of a region differ from those of another in their depth, so threads share this. A run
/// takes whole pairs, and the time of one more to begin.
Count work_of_strip(const Bf16Gemm::Region& region) {
  return std::max<Count>(std::ssize(region.a.runs) * 2 * (ceil_div(region.a.run_length, 2) + 1), 1);
}

Count work_of(const Bf16Gemm::Region& region) {
  return ceil_div(region.m, strip_rows) * work_of_strip(region);
}

Count work_of(const Bf16Gemm::Layouts& layouts) {
  Count work = 0;
  for (const auto& region : layouts.regions) work += work_of(region);
  return work;
}

/// With the mean depth of a row.
GemmSize size_of(const Bf16Gemm::Layouts& layouts) {
  Count rows = 0;
  Count terms = 0;
  for (const auto& region : layouts.regions) {
    rows += region.m;
    terms += region.m * work_of_strip(region);
  }
  return {rows, layouts.n, ceil_div(terms, rows)};
}

GemmSize size_of(const TransposedBf16Gemm::Layouts& layouts) {
  GemmSize size{0, layouts.n, 1};
  for (const auto& region : layouts.regions) {
    size.m += depth_of(region.a);
    size.k = std::max(size.k, region.k);
  }
  return size;
}

}  // namespace

Count Bf16Gemm::Layouts::cost() const { return work_of(*this) * strip_rows * n; }

Bf16Gemm::Bf16Gemm(Layouts layouts, int threads)
    : layouts_(std::move(layouts)),
      partition_(size_of(layouts_), threads, false),
      panel_stride_(
          panel_stride_for(std::ssize(layouts_.b_runs) * ceil_div(layouts_.b_run_length, 2))) {
  const Count length = layouts_.b_run_length;
  for (const Region& region : layouts_.regions) {
    std::vector<simd::Run>& runs = runs_.emplace_back();
    for (std::size_t i = 0; i < region.meets.size(); ++i) {
      const Count line =
          region.meets[i] / length * ceil_div(length, 2) + region.meets[i] % length / 2;
      runs.push_back({region.a.runs[i], line * panel_columns});
    }
  }
  const auto tile_bytes = static_cast<Count>(bytes_of_panels(tile_columns, panel_stride_));
  block_columns_ = std::max<Count>(block_bytes / tile_bytes, 1) * tile_columns;
}

std::size_t Bf16Gemm::packed_size() const { return bytes_of_panels(layouts_.n, panel_stride_); }

std::size_t Bf16Gemm::scratch_size() const {
  return partition_.parts() * bytes_of_panels(std::min(block_columns_, layouts_.n), panel_stride_);
}

Panels Bf16Gemm::panels_at(std::byte* packed, Count column) const {
  return {reinterpret_cast<Pair*>(packed) + column / panel_columns * panel_stride_, panel_stride_};
}

void Bf16Gemm::pack_block(const std::byte* b, Range columns, Panels to) const {
  for (const Count run : layouts_.b_runs) {
    pack_right(b, run, layouts_.b, {0, layouts_.b_run_length}, columns, to);
    to.data += ceil_div(layouts_.b_run_length, 2) * panel_columns;
  }
}

void Bf16Gemm::pack(const std::byte* b, std::byte* packed, int threads) const {
  const Count panels = ceil_div(layouts_.n, panel_columns);
  const int parts = parts_for(panels, panels * panel_stride_, threads);
  for_each_part(parts, panels, [&](int, Count begin, Count end) {
    const Count first = begin * panel_columns;
    pack_block(b, {first, std::min(end * panel_columns, layouts_.n) - first},
               panels_at(packed, first));
  });
}

void Bf16Gemm::run(const GemmMemory& memory) const {
  const int parts = partition_.parts();
  for_each_part(parts, parts, [&](int part, Count, Count) {
    const Block share = partition_.block({work_of(layouts_), layouts_.n, 1}, 1, part);
    const Count width = block_size(share.columns.count, block_columns_, tile_columns);
    for (Count first = share.columns.first; first < share.columns.end(); first += width) {
      const Range columns{first, std::min(width, share.columns.end() - first)};
      const Panels b = memory.packed != nullptr
                           ? panels_at(memory.packed, first)
                           : panels_at(memory.scratch + scratch_size() / parts * part, 0);
      if (memory.packed == nullptr) pack_block(memory.b, columns, b);
      Count done = 0;
      for (std::size_t i = 0; i < runs_.size(); done += work_of(layouts_.regions[i++])) {
        const Region& region = layouts_.regions[i];
        // A strip belongs to the share in which its work begins.
        const auto row_at = [&](Count work) {
          const Count strips = ceil_div(std::max<Count>(work - done, 0), work_of_strip(region));
          return std::min(strips * strip_rows, region.m);
        };
        const Count row = row_at(share.rows.first);
        multiply_block(reinterpret_cast<const Bf16*>(memory.a), b, i,
                       {row, row_at(share.rows.end()) - row}, columns, memory.out);
      }
    }
  });
}

void Bf16Gemm::multiply_block(const Bf16* a, Panels b, std::size_t region, Range rows,
                              Range columns, std::byte* out) const {
  const Region& own = layouts_.regions[region];
  const bool rounds = layouts_.out_dtype == bf16;
  const Count size = rounds ? sizeof(Bf16) : sizeof(float);
  GemmStrip strip{};
  strip.runs = runs_[region];
  strip.run_length = own.a.run_length;
  strip.b = b;
  strip.columns = columns.count;
  strip.output = rounds ? Output::store_bf16 : Output::store_f32;
  RowCursor in_a(own.a.rows, rows.first);
  RowCursor in_out(own.out, rows.first);
  for (Count left = rows.count; left > 0; left -= strip_rows) {
    strip.rows = static_cast<int>(std::min(left, strip_rows));
    for (int i = 0; i < strip_rows; ++i) {
      // Past the edge, the first row is summed again and then dropped.
      strip.a[i] = i < strip.rows ? a + in_a.next() : strip.a[0];
      strip.out[i] = i < strip.rows ? out + (in_out.next() + columns.first) * size : strip.out[0];
    }
    if (const Count step = own.a.rows.step; strip.runs.size() == 1 && left > strip_rows) {
      prefetch_strip(strip.a.back() + step, step, strip.run_length);
    }
    simd::multiply(strip);
  }
}

Count TransposedBf16Gemm::Layouts::cost() const {
  Count all = 0;
  for (const auto& [k, a, b] : regions) {
    const Count rows = std::ssize(a.runs) * ceil_div(a.run_length, strip_rows) * strip_rows;
    all += k * (rows * n + (rows + n) * sums_per_move);
  }
  return all;
}

TransposedBf16Gemm::TransposedBf16Gemm(Layouts layouts, int threads, bool may_cut_depth)
    : layouts_(std::move(layouts)),
      size_(size_of(layouts_)),
      partition_(size_, threads, may_cut_depth),
      panel_stride_(panel_stride_for(ceil_div(std::min(size_.k, most_depth), 2))) {}

std::size_t TransposedBf16Gemm::workspace_size() const {
  return bytes_of_panels(chunk_columns + std::min(layouts_.n, transposed_columns), panel_stride_);
}

std::size_t TransposedBf16Gemm::scratch_size() const {
  return partition_.parts() * workspace_size() + partition_.partials_size();
}

void TransposedBf16Gemm::run(const GemmMemory& memory) const {
  std::byte* const partials = memory.scratch + partition_.parts() * workspace_size();
  auto* const result = reinterpret_cast<float*>(memory.out);
  for_each_part(partition_.parts(), partition_.parts(), [&](int part, Count, Count) {
    const Block share = partition_.block(size_, panel_columns, part);
    float* const sums = share.layer == 0 ? result : partition_.partial(partials, share.layer);
    Count done = 0;
    for (const Region& region : layouts_.regions) {
      const Count m = depth_of(region.a);
      const Count row = std::clamp<Count>(share.rows.first - done, 0, m);
      const Count rows = std::clamp<Count>(share.rows.end() - done, 0, m) - row;
      const Count k = share.depth.first * region.k / size_.k;
      const Count depth = share.depth.end() * region.k / size_.k - k;
      if (rows > 0) {
        multiply_share(region,
                       {memory.a, memory.b, reinterpret_cast<std::byte*>(sums + done * size_.n),
                        memory.scratch + part * workspace_size()},
                       {{row, rows},
                        share.columns,
                        {k, depth},
                        memory.accumulates && share.layer == 0 ? 1 : 0});
      }
      done += m;
    }
  });
  partition_.add_partials(size_, partials, result, size_.n);
}

/// Here and in `multiply_block`, any layer but the first is added to what the result holds.
void TransposedBf16Gemm::multiply_share(const Region& region, const GemmMemory& memory,
                                        const Block& share) const {
  const Count depth = block_size(share.depth.count, most_depth, 2);
  const Count width = block_size(share.columns.count, transposed_columns, tile_columns);
  // A share without terms still has to write its zeros.
  Block block = share;
  do {
    block.depth.count = std::min(depth, share.depth.end() - block.depth.first);
    for (Count first = share.columns.first; first < share.columns.end(); first += width) {
      block.columns = {first, std::min(width, share.columns.end() - first)};
      multiply_block(region, memory, block);
    }
    block.depth.first += depth;
    ++block.layer;
  } while (block.depth.first < share.depth.end());
}

void TransposedBf16Gemm::multiply_block(const Region& region, const GemmMemory& memory,
                                        const Block& block) const {
  const auto* const a = reinterpret_cast<const Bf16*>(memory.a);
  auto* const out = reinterpret_cast<float*>(memory.out);
  const Panels chunk{reinterpret_cast<Pair*>(memory.scratch), panel_stride_};
  GemmStrip strip{};
  strip.run_length = block.depth.count;
  strip.b = {chunk.data + chunk_columns / panel_columns * panel_stride_, panel_stride_};
  strip.columns = block.columns.count;
  strip.output = block.layer > 0 ? Output::add_f32 : Output::store_f32;
  pack_right(memory.b, 0, region.b, block.depth, block.columns, strip.b);

  std::array<Count, most_depth> room;
  const std::span offsets =
      RowCursor(region.a.rows, block.depth.first).next(std::span(room).first(block.depth.count));
  const Count length = region.a.run_length;
  for (Count row = block.rows.first; row < block.rows.end();) {
    const Count count = std::min({chunk_columns, length - row % length, block.rows.end() - row});
    simd::pack_rows(a + region.a.runs[row / length] + row % length, offsets, count, chunk);
    for (Count done = 0; done < count; done += strip_rows) {
      strip.rows = static_cast<int>(std::min(count - done, strip_rows));
      strip.packed_a = chunk.data + done / panel_columns * chunk.stride + done % panel_columns;
      for (int i = 0; i < strip_rows; ++i) {
        const Count present = row + done + std::min(i, strip.rows - 1);
        strip.out[i] =
            reinterpret_cast<std::byte*>(out + present * layouts_.n + block.columns.first);
      }
      simd::multiply(strip);
    }
    row += count;
  }
}

}  // namespace lockstep::backend::cpu
