#pragma once

#include <memory>
#include <span>

#include "graph/graph.hpp"

namespace lockstep::backend::cpu {

/// Carries a program's collectives between replicas. Each works in place on `copies`, which has the
/// value's address for each replica of this process.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual int replicas() const = 0;
  /// This process runs `local_replicas` of them, from `first_replica` on.
  [[nodiscard]] virtual int first_replica() const = 0;
  [[nodiscard]] virtual int local_replicas() const = 0;
  /// Those that share this machine's memory, in any process.
  [[nodiscard]] virtual int replicas_on_machine() const { return local_replicas(); }

  /// The terms may be combined in any order, as long as it is always the same.
  virtual void all_reduce(std::span<std::byte* const> copies, const Type& type,
                          graph::Reduction reduction) = 0;
  /// The same in the order of `reduce_in_pairs`.
  virtual void all_reduce_in_pairs(std::span<std::byte* const> copies, const Type& type,
                                   graph::Reduction reduction) = 0;
  /// Each copy has its own replica's part in place already.
  virtual void all_gather(std::span<std::byte* const> copies, std::size_t part_size) = 0;
  /// Called when a step fails part of the way, so that other processes do not wait for it.
  virtual void abandon(const char* /*cause*/) {}
};

/// Replicas that all run in this process.
std::shared_ptr<Transport> make_local_transport(int replicas, int threads = 1);

/// totals[i] = reduction(totals[i], more[i]), on `f32` or `i32`. NaN wins, and integers wrap.
void reduce_into(void* totals, const void* more, std::int64_t count, DType dtype,
                 graph::Reduction reduction);

/// Combines `count` elements of all terms in the first: neighbours, then neighbouring pairs, and so
/// on. `term(i)` gives the address of each, and all are overwritten.
template <class Term>
void reduce_in_pairs(int terms, const Term& term, std::int64_t count, DType dtype,
                     graph::Reduction reduction) {
  for (int distance = 1; distance < terms; distance *= 2) {
    for (int i = 0; i + distance < terms; i += 2 * distance) {
      reduce_into(term(i), term(i + distance), count, dtype, reduction);
    }
  }
}

}  // namespace lockstep::backend::cpu
