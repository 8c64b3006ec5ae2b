#pragma once

#include <functional>
#include <string_view>

#include "data/batches.hpp"
#include "graph/passes/split.hpp"
#include "lockstep/strategy.hpp"

// Keeping the processes of an MPI job in step. With one process, each of these does the plain
// thing.
namespace lockstep {

struct RankInfo {
  int rank = 0;
  int ranks = 1;
};

RankInfo rank_info(const Strategy& strategy);

/// How the strategy deals out a batch of so many rows.
graph::Replication replication_for(const Strategy& strategy, std::int64_t rows);

/// This rank's rows of any batch. They end early, or are none, where the batch does.
data::Share own_share(const Strategy& strategy);

/// Hashes of what a rank is about to do, which must be the same on all.
struct Fingerprint {
  std::uint64_t program = 0;
  std::uint64_t data = 0;
  /// Of the variables that have been set on the host since their last step.
  std::uint64_t variables = 0;
};

std::uint64_t hash_of(std::string_view bytes, std::uint64_t earlier = 0);
std::uint64_t hash_of(const Array& array, std::uint64_t earlier = 0);

/// Runs `prepare`, and waits for every rank to have done so. If it throws on any rank, or the
/// fingerprints differ, this throws on all of them: none is left waiting for another.
void synchronize(const Strategy& strategy, const std::function<Fingerprint()>& prepare);

/// `synchronize` for work that has no more to compare than its name, which tells this call from
/// others that a rank might be making.
void on_every_rank(const Strategy& strategy, std::string_view name,
                   const std::function<void()>& action);

/// Runs `action` on the chief alone, while the others wait and share its failure.
void on_chief(const Strategy& strategy, std::string_view name, const std::function<void()>& action);

/// The bits that any rank has set, which settles several questions in one exchange.
std::uint8_t all_reduce_or(const Strategy& strategy, std::uint8_t bits);

/// Whether it is true on any rank.
bool on_any_rank(const Strategy& strategy, bool value);

/// Every rank's rows, joined in the order of the ranks.
Array all_gather_rows(const Strategy& strategy, const Array& own);

/// The chief's numeric arrays, on every rank.
Arrays broadcast_from_chief(const Strategy& strategy, const Arrays& own);

}  // namespace lockstep
