// mAP@100, as the Google Landmark Retrieval competition scores a submission.
#include <unordered_map>
#include <unordered_set>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "retrieval/search.hpp"

namespace lockstep::retrieval {
namespace {

constexpr std::int64_t depth = 100;

/// A result that is listed again takes up a place, and is no hit.
double sum_of_precisions(const Ranking& ranking, const std::vector<std::string>& index_labels,
                         const std::string& label) {
  std::unordered_set<std::int64_t> hits;
  double total = 0;
  for (std::int64_t rank = 1; rank <= std::min<std::int64_t>(depth, std::ssize(ranking)); ++rank) {
    const std::int64_t position = ranking[rank - 1].position;
    if (index_labels[position] == label && hits.insert(position).second) {
      total += static_cast<double>(hits.size()) / static_cast<double>(rank);
    }
  }
  return total;
}

}  // namespace

void require_rankings_of(const std::vector<Ranking>& rankings, std::int64_t index_size,
                         std::int64_t queries) {
  constexpr const char* advice = "Give the index and then the queries that were searched.";
  if (std::ssize(rankings) != queries) {
    fail("there are {} rankings, but {} queries.", rankings.size(), queries, Hint(advice));
  }
  for (const Ranking& ranking : rankings) {
    for (const Neighbor& result : ranking) {
      if (result.position >= 0 && result.position < index_size) continue;
      fail("a ranking holds the position {}, but the index has {} images.", result.position,
           index_size, Hint(advice));
    }
  }
}

std::optional<double> mean_average_precision(const std::vector<Ranking>& rankings,
                                             const std::vector<std::string>& index_labels,
                                             const std::vector<std::string>& query_labels,
                                             Location where) {
  const CallSite site(where);
  require_rankings_of(rankings, std::ssize(index_labels), std::ssize(query_labels));
  std::unordered_map<std::string_view, std::int64_t> relevant;
  for (const std::string& label : index_labels) ++relevant[label];
  double total = 0;
  double scored = 0;
  for (std::size_t query = 0; query < rankings.size(); ++query) {
    const auto found = relevant.find(query_labels[query]);
    if (found == relevant.end()) continue;
    total += sum_of_precisions(rankings[query], index_labels, query_labels[query]) /
             static_cast<double>(std::min(found->second, depth));
    scored += 1;
  }
  return scored > 0 ? std::optional(total / scored) : std::nullopt;
}

}  // namespace lockstep::retrieval
