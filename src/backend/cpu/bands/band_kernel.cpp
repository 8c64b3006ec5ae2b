// Runs a chain. Each stage has a kernel that was made for one band and one team of threads,
// and each team points it at one band after another. Where there are bands enough, a team is one
// thread. Sums over the images are kept for each fixed share of the bands, and added at the end.
// In exact mode each band has sums of its own, which are added in a tree.
#include <array>
#include <chrono>
#include <cstring>
#include <unordered_map>

#include "backend/cpu/bands/bands.hpp"
#include "backend/cpu/bands/tree_sum.hpp"
#include "backend/cpu/memory_plan.hpp"
#include "backend/cpu/parallel.hpp"

namespace lockstep::backend::cpu {
namespace {

class BandKernel : public Kernel {
 public:
  BandKernel(const Stages& stages, const Chain& chain, const std::vector<bool>& is_read_outside,
             int threads)
      : bands_(chain.accesses[0].images / chain.band), threads_(threads) {
    const Teams teams = teams_for(bands_, threads);
    parts_ = teams.count;
    const Graph& graph = stages.graph;
    std::unordered_map<Id, std::size_t> own_sizes;
    for (std::size_t i = 0; i < chain.stages.size(); ++i) {
      const Kernel& kernel = *kernels_.emplace_back(
          stages.band_kernel(chain.stages[i], chain.band, chain.accesses[0].images, teams.size));
      for (const Id id : kernel.reads) {
        if (!own_sizes.contains(id)) add_all(reads, {id});
      }
      for (const Id id : kernel.writes) {
        const bool is_banded = chain.accesses[i].is_banded(id);
        const bool stays_inside = is_banded && !is_read_outside[id];
        if (!stays_inside) writes.push_back(id);
        if (!is_banded) sums_.push_back(sum_for(graph, id, i));
        const bool has_no_copy =
            is_banded || graph.is_exact() || sums_.back().terms > 0 || kernel.can_accumulate;
        const std::size_t size = graph[id].type.byte_size();
        own_sizes[id] = stays_inside ? size / bands_ : (has_no_copy ? 0 : size);
      }
    }
    const Arrangement inside = arrange(kernels_, [&](Id id) { return own_sizes[id]; }, {});
    if (graph.is_exact() && !sums_.empty()) tree_.emplace(bands_, sums_size_, parts_);
    table_start_ = tree_ ? 0 : sums_size_;
    inside_start_ = table_start_ + aligned(graph.size() * sizeof(std::byte*));
    part_size_ = inside_start_ + inside.size;
    bind_all(graph, chain, inside);
    find_overwrites(graph, chain);
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      steps_[i].packed = packed_size;
      packed_size += aligned(kernels_[i]->packed_size);
      add_all(weights, kernels_[i]->weights);
    }
    scratch_size = parts_ * part_size_ + packed_size + (tree_ ? tree_->scratch_size() : 0);
  }

  void pack(const Memory& memory, int threads) const override {
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      if (kernels_[i]->packed_size == 0) continue;
      Memory own = memory;
      own.packed += steps_[i].packed;
      kernels_[i]->pack(own, threads);
    }
  }

  void run(const Memory& given) override {
    Memory memory = given;
    if (memory.packed == nullptr) {
      memory.packed = memory.scratch + parts_ * part_size_;
      pack(memory, threads_);
    }
    if (sums_.empty()) {
      return for_each_chunk(parts_, bands_, [&](int seat, std::int64_t band) {
        run_band(memory, seat, band, nullptr);
      });
    }
    if (tree_) return run_in_tree(memory, *tree_);
    for_each_part(parts_, bands_, [&](int part, std::int64_t begin, std::int64_t end) {
      std::byte* const sums = memory.scratch + part * part_size_;
      std::memset(sums, 0, sums_size_);
      for (std::int64_t band = begin; band < end; ++band) run_band(memory, part, band, sums);
    });
    share_sums(parts_, [&](const Sum& sum, std::int64_t begin, std::int64_t end) {
      finish(memory, sum, begin, end);
    });
  }

 private:
  /// A result that is summed over the images. A loop adds doubles to it: the sums, and for a
  /// deviation the squares after them. A product writes floats, which it or this kernel adds.
  struct Sum {
    Id value;
    std::size_t step;
    std::int64_t count;
    /// For a loop's result, the terms in each sum; else 0.
    std::int64_t terms;
    bool has_squares;
    /// Among the sums of a share or a band.
    std::size_t offset;
  };

  /// Where a kernel finds a value: in the team's own memory, among the sums, or where it lies
  /// outside and `offset` on for each band.
  struct Binding {
    enum Place : std::uint8_t { own, in_sums, outside };

    Id value;
    Place place;
    std::size_t offset;
  };

  struct Step {
    std::vector<Binding> bindings;
    std::size_t scratch;
    /// Where its packed weights lie, which all threads share.
    std::size_t packed = 0;
  };

  Sum sum_for(const Graph& graph, Id id, std::size_t step) {
    const Node& node = graph[id];
    const std::int64_t count = node.type.shape.elements();
    const bool in_loop = graph::family_of(node.op) == graph::Family::reduce;
    const std::int64_t terms = in_loop ? graph[node.operands[0]].type.shape.elements() / count : 0;
    const Sum sum{id, step, count, terms, node.op == Op::reduce_deviation, sums_size_};
    sums_size_ +=
        aligned(count * (in_loop ? sizeof(double) : sizeof(float)) * (sum.has_squares ? 2 : 1));
    return sum;
  }

  void bind_all(const Graph& graph, const Chain& chain, const Arrangement& inside) {
    std::unordered_map<Id, Binding> near;
    for (const Sum& sum : sums_) near[sum.value] = {sum.value, Binding::in_sums, sum.offset};
    for (const auto& [value, offset] : inside.values)
      near[value] = {value, Binding::own, inside_start_ + offset};
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      Step& step = steps_.emplace_back(Step{{}, inside_start_ + inside.scratch[i]});
      for (const std::vector<Id>* values : {&kernels_[i]->reads, &kernels_[i]->writes}) {
        for (const Id id : *values) {
          const std::size_t size = chain.accesses[i].is_banded(id) ? graph[id].type.byte_size() : 0;
          step.bindings.push_back(near.contains(id) ? near[id]
                                                    : Binding{id, Binding::outside, size / bands_});
        }
      }
    }
  }

  /// A band of a result may lie where the same band of an operand did, once that has been read. The
  /// operand that was read last comes first, since its memory is still in the cache.
  void find_overwrites(const Graph& graph, const Chain& chain) {
    std::vector<std::pair<Id, std::size_t>> last_readers;
    std::vector<Id> seen;
    for (std::size_t i = kernels_.size(); i-- > 0;) {
      for (const Id id : kernels_[i]->reads) {
        if (!chain.accesses[i].is_banded(id)) {
          std::erase_if(last_readers, [&](const auto& each) { return each.first == id; });
        } else if (!contains(seen, id) && contains(reads, id)) {
          last_readers.emplace_back(id, i);
        }
        add_all(seen, {id});
      }
    }
    for (std::size_t i = 0; i < kernels_.size(); ++i) {
      for (const Id id : kernels_[i]->writes) {
        if (!chain.accesses[i].is_banded(id) || !contains(writes, id)) continue;
        for (const auto& [read, reader] : last_readers) {
          const bool is_spent =
              reader < i || (reader == i && contains(kernels_[i]->may_overwrite, {id, read}));
          if (is_spent && graph[id].type.byte_size() == graph[read].type.byte_size()) {
            may_overwrite.emplace_back(id, read);
          }
        }
      }
    }
  }

  void run_in_tree(const Memory& memory, const TreeSum& tree) const {
    std::byte* const scratch = memory.scratch + parts_ * part_size_ + packed_size;
    tree.run_branches(scratch, [&](int seat, std::int64_t band, std::byte* sums) {
      run_band(memory, seat, band, sums);
    });
    share_sums(tree.branches(), [&](const Sum& sum, std::int64_t begin, std::int64_t end) {
      tree.finish(scratch, sum.offset + begin * sizeof(float), end - begin,
                  memory.floats(sum.value) + begin);
    });
  }

  /// Calls `fn(sum, begin, end)` until it has covered all sums, of which there are `copies` to add.
  /// They are shared out as one range, since most are too small to be worth a second thread alone.
  template <class Fn>
  void share_sums(std::int64_t copies, const Fn& fn) const {
    std::int64_t total = 0;
    for (const Sum& sum : sums_) total += sum.count;
    const int parts = parts_for(total, total * copies, threads_);
    for_each_part(parts, total, [&](int, std::int64_t begin, std::int64_t end) {
      for (const Sum& sum : sums_) {
        if (begin < sum.count && end > 0) {
          fn(sum, std::max<std::int64_t>(begin, 0), std::min(end, sum.count));
        }
        begin -= sum.count;
        end -= sum.count;
      }
    });
  }

  /// The band's sums are added to `sums`, or for a tree written there.
  void run_band(const Memory& memory, int team, std::int64_t band, std::byte* sums) const {
    using Clock = std::chrono::steady_clock;
    std::byte* const own = memory.scratch + team * part_size_;
    double* const seconds = team == 0 ? memory.stage_seconds : nullptr;
    auto** const values = reinterpret_cast<std::byte**>(own + table_start_);
    auto sum = tree_ ? sums_.end() : sums_.begin();
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      const Clock::time_point start = seconds != nullptr ? Clock::now() : Clock::time_point();
      for (const auto& [value, place, offset] : steps_[i].bindings) {
        values[value] = place == Binding::outside ? memory.values[value] + band * offset
                                                  : (place == Binding::own ? own : sums) + offset;
      }
      const Kernel& kernel = *kernels_[i];
      const Memory inside{
          .values = values,
          .scratch = own + steps_[i].scratch,
          .replica = memory.replica,
          .packed = kernel.packed_size > 0 ? memory.packed + steps_[i].packed : nullptr,
          .accumulates = sum != sums_.end() && sum->step == i && kernel.can_accumulate};
      kernels_[i]->run(inside);
      for (; sum != sums_.end() && sum->step == i; ++sum) {
        if (sum->terms > 0 || inside.accumulates) continue;
        simd::add_to(reinterpret_cast<float*>(sums + sum->offset), inside.floats(sum->value),
                     sum->count);
      }
      if (seconds != nullptr)
        seconds[i] += std::chrono::duration<double>(Clock::now() - start).count();
    }
  }

  void finish(const Memory& memory, const Sum& sum, std::int64_t begin, std::int64_t end) const {
    float* const result = memory.floats(sum.value);
    const auto of_part = [&](int part) { return memory.scratch + part * part_size_ + sum.offset; };
    if (sum.terms == 0) {
      std::copy_n(reinterpret_cast<float*>(of_part(0)) + begin, end - begin, result + begin);
      for (int part = 1; part < parts_; ++part) {
        simd::add_to(result + begin, reinterpret_cast<float*>(of_part(part)) + begin, end - begin);
      }
      return;
    }
    // The parts lie far apart, so each is read for a run of elements at a time.
    constexpr std::int64_t run = 128;
    const auto totals_from = [&](std::int64_t first, std::int64_t count) {
      std::array<double, run> totals{};
      for (int part = 0; part < parts_; ++part) {
        const double* const terms = reinterpret_cast<double*>(of_part(part)) + first;
        for (std::int64_t i = 0; i < count; ++i) totals[i] += terms[i];
      }
      return totals;
    };
    for (std::int64_t first = begin; first < end; first += run) {
      const std::int64_t count = std::min(run, end - first);
      const auto totals = totals_from(first, count);
      const auto squares = sum.has_squares ? totals_from(sum.count + first, count) : totals;
      for (std::int64_t i = 0; i < count; ++i) {
        result[first + i] = static_cast<float>(
            sum.has_squares ? deviation(totals[i], squares[i], sum.terms) : totals[i]);
      }
    }
  }

  std::int64_t bands_;
  int threads_;
  /// The number of teams.
  int parts_;
  Kernels kernels_;
  std::vector<Step> steps_;
  /// In the order of their steps.
  std::vector<Sum> sums_;
  std::size_t sums_size_ = 0;
  std::optional<TreeSum> tree_;
  /// A team's own memory holds its sums unless a tree does, its table of addresses, and what stays
  /// inside the chain.
  std::size_t table_start_;
  std::size_t inside_start_;
  std::size_t part_size_;
};

}  // namespace

std::unique_ptr<Kernel> make_band_kernel(const Stages& stages, const Chain& chain,
                                         const std::vector<bool>& is_read_outside, int threads) {
  return std::make_unique<BandKernel>(stages, chain, is_read_outside, threads);
}

}  // namespace lockstep::backend::cpu
