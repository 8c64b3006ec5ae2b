#include <algorithm>
#include <cmath>
#include <cstring>

#include "backend/cpu/loop/tiling.hpp"
#include "backend/cpu/parallel.hpp"
#include "backend/cpu/simd/bf16.hpp"

namespace lockstep::backend::cpu {
namespace {

using simd::Lane;
using simd::Total;
using Walk = Tiling::Walk;

/// With room for what a `LoadRows` writes past its end.
constexpr std::int64_t buffer_lanes = tile_lanes + simd::widest;
/// Larger loops fetch their streams ahead.
constexpr std::int64_t cached_elements = 16 << 10;
constexpr std::int64_t line_bytes = 64;
/// A total is finished in scalar code, in the time that a loop takes for about so many elements.
constexpr std::int64_t cost_of_finishing = 16;

/// Whether elements are smaller in memory than the lanes that a loop holds them in.
bool is_narrow(DType dtype) { return traits_of(dtype).size < sizeof(Lane); }

/// Copies `count` elements that lie `stride` apart, from `position` on, into lanes.
void gather(Lane* out, const Loop::Load& load, const std::byte* memory, std::int64_t position,
            std::int64_t stride, std::int64_t count) {
  if (load.value < 0) {
    if (count >= simd::widest)
      return simd::fill(out, static_cast<Lane>(position), static_cast<Lane>(stride), count);
    for (std::int64_t i = 0; i < count; ++i) out[i] = static_cast<Lane>(position + i * stride);
    return;
  }
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(memory);
  const auto* halves = reinterpret_cast<const simd::Bf16*>(memory);
  const bool narrow = is_narrow(load.dtype);
  const auto element = [&](std::int64_t at) {
    if (narrow) return load.dtype == bf16 ? Lane{halves[at]} << 16 : Lane{bytes[at]};
    Lane lane = 0;
    std::memcpy(&lane, bytes + at * sizeof lane, sizeof lane);
    return lane;
  };
  if (stride == 0) {
    simd::fill(out, element(position), 0, count);
  } else if (stride != 1) {
    for (std::int64_t i = 0; i < count; ++i) out[i] = element(position + i * stride);
  } else if (load.dtype == bf16) {
    simd::widen(reinterpret_cast<float*>(out), halves + position, count);
  } else if (narrow) {
    simd::widen(out, bytes + position, count);
  } else {
    std::memcpy(out, bytes + position * sizeof(Lane), count * sizeof(Lane));
  }
}

double merge(Total total, double a, double b) {
  if (total == Total::sum || total == Total::squares) return a + b;
  return std::isnan(a) || (total == Total::max ? a > b : a < b) ? a : b;
}

class LoopKernel : public Kernel {
 public:
  LoopKernel(Loop loop, int threads)
      : loop_(std::move(loop)),
        tiling_(loop_.dims),
        elements_(Shape(loop_.dims).elements()),
        row_major_(tiling_.walk({0, row_major_strides(loop_.dims)})) {
    for (const auto& load : loop_.loads) {
      load_walks_.push_back(tiling_.walk(load.layout));
      const bool has_lanes = load.value >= 0 && !is_narrow(load.dtype);
      row_loaders_.push_back(has_lanes ? simd::find_load_rows(load_walks_.back().column_stride)
                                       : nullptr);
      if (load.value >= 0) reads.push_back(load.value);
    }
    for (const auto& store : loop_.stores) writes.push_back(store.value);
    for (const auto& reduction : loop_.reductions) writes.push_back(reduction.value);
    for (const auto& accumulator : loop_.accumulators) {
      const Walk walk = tiling_.walk(accumulator.layout);
      totals_.push_back(
          {simd::find_accumulate(accumulator.total, accumulator.dtype, walk.column_stride != 0),
           walk, totals_count_});
      totals_count_ += ceil_div(accumulator.count, 8) * 8;
    }
    if (elements_ > cached_elements) find_streams();
    const std::vector<int> last_use = find_last_uses();
    assign_buffers(last_use);
    find_overwrites(last_use);
    share_out(threads);
    part_size_ = aligned(buffers_ * buffer_lanes * sizeof(Lane) + loop_.slots * sizeof(void*) +
                         (2 * loop_.loads.size() + loop_.dims.size()) * sizeof(std::int64_t));
    scratch_size = parts_ * part_size_ + copies_ * totals_count_ * sizeof(double);
  }

  void run(const Memory& memory) override {
    auto* totals = reinterpret_cast<double*>(memory.scratch + parts_ * part_size_);
    if (copies_ == 1) {
      for_each_part(parts_for(totals_count_, totals_count_, parts_), totals_count_,
                    [&](int, std::int64_t begin, std::int64_t end) { clear(totals, begin, end); });
    }
    for_each_part(parts_, shares_, [&](int part, std::int64_t begin, std::int64_t end) {
      double* const own = totals + (copies_ > 1 ? part * totals_count_ : 0);
      if (copies_ > 1) clear(own, 0, totals_count_);
      run_tiles(memory, memory.scratch + part * part_size_, own, begin * tiles_per_share_,
                end * tiles_per_share_);
    });
    for (const Loop::Reduction& reduction : loop_.reductions) {
      const std::int64_t count = loop_.accumulators[reduction.accumulator].count;
      for_each_part(parts_for(count, count * copies_ * cost_of_finishing, parts_), count,
                    [&](int, std::int64_t begin, std::int64_t end) {
                      finish(memory, totals, reduction, begin, end);
                    });
    }
  }

 private:
  struct Totals {
    simd::Accumulate accumulate;
    Walk walk;
    std::int64_t start;
  };

  /// A value whose tiles follow one another in memory, and are too many to be in the L2 cache.
  struct Stream {
    Id value;
    std::int64_t offset;
    std::size_t element_size;
  };

  /// One thread's view of the current tile, all of it in scratch memory.
  struct Cursor {
    Lane* buffers;
    /// Where each slot's lanes are: in its buffer, or in a value's own memory.
    void** slots;
    /// For each load, the position and the size of the tile that its buffer holds.
    std::int64_t* held;
    /// The tile's place in the grid.
    std::int64_t* tile;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
  };

  void find_streams() {
    const auto add = [&](Id value, DType dtype, std::int64_t offset) {
      if (traits_of(dtype).size > 1) streams_.push_back({value, offset, traits_of(dtype).size});
    };
    for (const Loop::Load& load : loop_.loads) {
      if (load.value >= 0 && load.layout.strides == row_major_strides(loop_.dims)) {
        add(load.value, load.dtype, load.layout.offset);
      }
    }
    for (const auto& store : loop_.stores) add(store.value, store.dtype, 0);
  }

  /// The last instruction that reads each slot; one past the end for what is read after them all.
  [[nodiscard]] std::vector<int> find_last_uses() const {
    const int count = static_cast<int>(loop_.instructions.size());
    std::vector<int> last_use(loop_.slots, -1);
    for (int i = 0; i < count; ++i) {
      for (const Slot operand : loop_.instructions[i].operands) last_use[operand] = i;
    }
    for (const auto& store : loop_.stores) last_use[store.slot] = count;
    for (const auto& accumulator : loop_.accumulators) last_use[accumulator.slot] = count;
    return last_use;
  }

  /// A load keeps its buffer from tile to tile. Other buffers are used again as soon as they can
  /// be.
  void assign_buffers(const std::vector<int>& last_use) {
    buffer_of_.assign(loop_.slots, -1);
    for (const auto& load : loop_.loads) buffer_of_[load.slot] = buffers_++;
    const int first_reusable = buffers_;
    std::vector<int> unused;
    for (int i = 0; i < std::ssize(loop_.instructions); ++i) {
      for (const Slot operand : loop_.instructions[i].operands) {
        const int buffer = buffer_of_[operand];
        if (last_use[operand] == i && buffer >= first_reusable &&
            std::ranges::find(unused, buffer) == unused.end()) {
          unused.push_back(buffer);
        }
      }
      if (unused.empty()) unused.push_back(buffers_++);
      buffer_of_[loop_.instructions[i].result] = unused.back();
      unused.pop_back();
    }
  }

  /// A store may land on a value that is read only in step with it, and not after it is written.
  void find_overwrites(const std::vector<int>& last_use) {
    const auto in_step = [&](const Layout& layout) {
      const std::vector<std::int64_t> strides = row_major_strides(loop_.dims);
      for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        if (loop_.dims[axis] > 1 && layout.strides[axis] != strides[axis]) return false;
      }
      return layout.offset == 0;
    };
    for (const auto& load : loop_.loads) {
      if (load.value < 0 || std::ranges::count(reads, load.value) > 1 || !in_step(load.layout)) {
        continue;
      }
      for (const auto& store : loop_.stores) {
        const auto writer =
            std::ranges::find(loop_.instructions, store.slot, &Loop::Instruction::result);
        // A narrow value has been copied to a buffer before anything is written.
        if (traits_of(store.dtype).size == traits_of(load.dtype).size &&
            (is_narrow(load.dtype) || last_use[load.slot] <= writer - loop_.instructions.begin())) {
          may_overwrite.emplace_back(store.value, load.value);
        }
      }
    }
  }

  /// Threads share one set of totals where the outer axes keep them apart, and else get one each.
  void share_out(int threads) {
    const std::int64_t tiles = Shape(tiling_.grid).elements();
    const auto passes = loop_.loads.size() + loop_.instructions.size() + 2 * totals_.size();
    const std::int64_t work = elements_ * static_cast<std::int64_t>(passes) / 2;
    parts_ = parts_for(tiles, work, threads);
    std::int64_t apart = 1;
    for (std::size_t axis = 0; axis < tiling_.grid.size(); ++axis) {
      const auto is_reduced = [&](const Totals& each) { return each.walk.grid_strides[axis] == 0; };
      if (tiling_.grid[axis] > 1 && std::ranges::any_of(totals_, is_reduced)) break;
      apart *= tiling_.grid[axis];
    }
    // Threads go without work where their copies would cost more to merge than they save.
    const std::int64_t most_copies =
        std::max<std::int64_t>(work / std::max<std::int64_t>(8 * totals_count_, 1), 2);
    const bool shared = loop_.is_exact || apart == tiles || apart % parts_ == 0 ||
                        apart >= 8 * parts_ || (parts_ > most_copies && apart >= most_copies);
    if (!shared || apart < parts_) {
      parts_ = static_cast<int>(std::min<std::int64_t>(parts_, shared ? apart : most_copies));
    }
    copies_ = shared ? 1 : parts_;
    shares_ = shared ? apart : tiles;
    tiles_per_share_ = tiles / shares_;
  }

  /// Starts the totals from `begin` up to `end`, among those of all accumulators.
  void clear(double* totals, std::int64_t begin, std::int64_t end) const {
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      const std::int64_t start = totals_[i].start;
      std::fill(totals + std::clamp(start, begin, end),
                totals + std::clamp(start + loop_.accumulators[i].count, begin, end),
                simd::identity_of(loop_.accumulators[i].total));
    }
  }

  void run_tiles(const Memory& memory, std::byte* scratch, double* totals, std::int64_t begin,
                 std::int64_t end) const {
    Cursor cursor{};
    cursor.buffers = reinterpret_cast<Lane*>(scratch);
    cursor.slots = reinterpret_cast<void**>(cursor.buffers + buffers_ * buffer_lanes);
    cursor.held = reinterpret_cast<std::int64_t*>(cursor.slots + loop_.slots);
    cursor.tile = cursor.held + 2 * loop_.loads.size();
    for (Slot slot = 0; slot < loop_.slots; ++slot) cursor.slots[slot] = buffer(cursor, slot);
    std::fill(cursor.held, cursor.tile, -1);
    const int last = static_cast<int>(tiling_.grid.size()) - 1;
    std::fill_n(cursor.tile, last + 1, 0);
    for (std::int64_t axis = last, rest = begin; rest > 0; rest /= tiling_.grid[axis--]) {
      cursor.tile[axis] = rest % tiling_.grid[axis];
    }
    for (std::int64_t number = begin; number < end; ++number) {
      cursor.rows = std::min(tiling_.rows, tiling_.all_rows - cursor.tile[last - 1] * tiling_.rows);
      cursor.columns =
          std::min(tiling_.columns, tiling_.all_columns - cursor.tile[last] * tiling_.columns);
      run_tile(memory, cursor, totals);
      for (int axis = last; axis >= 0 && ++cursor.tile[axis] == tiling_.grid[axis]; --axis) {
        cursor.tile[axis] = 0;
      }
    }
  }

  [[nodiscard]] Lane* buffer(const Cursor& cursor, Slot slot) const {
    return cursor.buffers + buffer_of_[slot] * buffer_lanes;
  }

  void run_tile(const Memory& memory, const Cursor& cursor, double* totals) const {
    const std::int64_t count = cursor.rows * cursor.columns;
    // Vector functions would run past the end of a ragged tile, so that goes through buffers.
    const bool in_place = (count & (vector_lanes_ - 1)) == 0;
    const std::int64_t position = row_major_.at(cursor.tile);
    void** const slots = cursor.slots;
    for (std::size_t i = 0; i < loop_.loads.size(); ++i) load_tile(memory, cursor, i, in_place);
    for (const auto& store : loop_.stores) {
      if (is_narrow(store.dtype)) continue;
      slots[store.slot] = in_place ? static_cast<void*>(memory.floats(store.value) + position)
                                   : buffer(cursor, store.slot);
    }
    // Each op asks for a share of the next tile, so that memory is busy while the ops are.
    constexpr std::int64_t unit = line_bytes / sizeof(simd::Bf16);
    const auto passes = static_cast<std::int64_t>(loop_.instructions.size() + totals_.size());
    const std::int64_t share =
        in_place && !streams_.empty() && passes > 0 ? ceil_div(count, passes * unit) * unit : 0;
    std::int64_t fetched = 0;
    const auto look_ahead = [&] {
      const std::int64_t end = std::min(fetched + share, count);
      for (const auto& [value, offset, size] : streams_) {
        const std::byte* next = memory.values[value] + (offset + position + count) * size;
        for (std::size_t i = fetched * size; i < end * size; i += line_bytes) {
          __builtin_prefetch(next + i, 0, 2);
        }
      }
      fetched += share;
    };
    for (const auto& [map, result, operands, immediate, op] : loop_.instructions) {
      look_ahead();
      map(slots[result], slots[operands[0]], slots[operands[1]], slots[operands[2]], count,
          immediate);
    }
    for (std::size_t i = 0; i < totals_.size(); ++i) {
      const auto& [accumulate, walk, start] = totals_[i];
      look_ahead();
      accumulate(totals + start + walk.at(cursor.tile), walk.row_stride,
                 slots[loop_.accumulators[i].slot], cursor.rows, cursor.columns);
    }
    for (const auto& store : loop_.stores) {
      if (store.dtype == bf16) {
        simd::narrow(memory.as<simd::Bf16>(store.value) + position,
                     static_cast<const float*>(slots[store.slot]), count);
      } else if (is_narrow(store.dtype)) {
        simd::narrow(memory.as<std::uint8_t>(store.value) + position,
                     static_cast<const Lane*>(slots[store.slot]), count);
      } else if (!in_place) {
        std::memcpy(memory.floats(store.value) + position, slots[store.slot], count * sizeof(Lane));
      }
    }
  }

  void load_tile(const Memory& memory, const Cursor& cursor, std::size_t index,
                 bool in_place) const {
    const Loop::Load& load = loop_.loads[index];
    const Walk& walk = load_walks_[index];
    const std::int64_t position = walk.at(cursor.tile);
    if (in_place && walk.dense && load.value >= 0 && !is_narrow(load.dtype)) {
      cursor.slots[load.slot] = memory.floats(load.value) + position;
      return;
    }
    Lane* const out = buffer(cursor, load.slot);
    cursor.slots[load.slot] = out;
    // A broadcast is the same from tile to tile, and is load_rows out only once.
    const std::int64_t count = cursor.rows * cursor.columns;
    std::int64_t* const held = cursor.held + 2 * index;
    if (held[0] == position && held[1] >= count) return;
    held[0] = position;
    held[1] = count;
    const std::byte* source = load.value < 0 ? nullptr : memory.values[load.value];
    const bool is_one_run = walk.row_stride == walk.column_stride * cursor.columns;
    const std::int64_t rows = is_one_run ? 1 : cursor.rows;
    const std::int64_t columns = is_one_run ? count : cursor.columns;
    if (const simd::LoadRows load_rows = row_loaders_[index]) {
      return load_rows(out, reinterpret_cast<const Lane*>(source) + position, walk.row_stride, rows,
                       columns);
    }
    for (std::int64_t row = 0; row < rows; ++row) {
      gather(out + row * columns, load, source, position + row * walk.row_stride,
             walk.column_stride, columns);
    }
  }

  void finish(const Memory& memory, const double* totals, const Loop::Reduction& reduction,
              std::int64_t begin, std::int64_t end) const {
    const auto merged = [&](int accumulator, std::int64_t i) {
      const double* first = totals + totals_[accumulator].start + i;
      double value = *first;
      for (int copy = 1; copy < copies_; ++copy) {
        value = merge(loop_.accumulators[accumulator].total, value, first[copy * totals_count_]);
      }
      return value;
    };
    const Loop::Accumulator& accumulator = loop_.accumulators[reduction.accumulator];
    const std::int64_t terms = elements_ / accumulator.count;
    for (std::int64_t i = begin; i < end; ++i) {
      double value = merged(reduction.accumulator, i);
      if (reduction.is_partial) {
        double* const sum = reinterpret_cast<double*>(memory.values[reduction.value]) + i;
        *sum += value;
        if (reduction.squares >= 0) sum[accumulator.count] += merged(reduction.squares, i);
        continue;
      }
      if (reduction.squares >= 0) value = deviation(value, merged(reduction.squares, i), terms);
      if (accumulator.dtype == f32) {
        memory.floats(reduction.value)[i] = static_cast<float>(value);
      } else {
        reinterpret_cast<Lane*>(memory.values[reduction.value])[i] =
            static_cast<Lane>(static_cast<std::int64_t>(value));
      }
    }
  }

  Loop loop_;
  Tiling tiling_;
  std::int64_t elements_;
  std::int64_t vector_lanes_ = simd::vector_lanes();
  Walk row_major_;
  std::vector<Stream> streams_;
  std::vector<Walk> load_walks_;
  /// By load; null for one that goes through `gather`.
  std::vector<simd::LoadRows> row_loaders_;
  std::vector<Totals> totals_;
  std::int64_t totals_count_ = 0;
  std::vector<int> buffer_of_;
  int buffers_ = 0;
  int parts_ = 1;
  int copies_ = 1;
  std::int64_t shares_ = 1;
  std::int64_t tiles_per_share_ = 1;
  std::size_t part_size_ = 0;
};

}  // namespace

std::unique_ptr<Kernel> make_loop_kernel(Loop loop, int threads) {
  return std::make_unique<LoopKernel>(with_axes_merged(std::move(loop)), threads);
}

}  // namespace lockstep::backend::cpu
