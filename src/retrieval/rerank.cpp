// Verifies each query against its first results. It goes through the index, and not the queries,
// so that an image of the index is extracted once and then forgotten.
#include <map>

#include "backend/cpu/parallel.hpp"
#include "core/call_site.hpp"
#include "core/interrupt.hpp"
#include "core/machine.hpp"
#include "nn/require.hpp"
#include "retrieval/search.hpp"
#include "strategy/ranks.hpp"
#include "strategy/state.hpp"
#include "train/feeding.hpp"

namespace lockstep::retrieval {
namespace {

namespace cpu = backend::cpu;

/// Images extracted at a time: enough for most batches, which are of one proportion, to be full.
constexpr std::size_t images_per_replica = 8;

/// A result that is to be verified, and its query.
struct Claim {
  std::size_t query;
  Neighbor* result;
};

/// At the positions that `describe` gave them.
data::Dataset pixels_of(const data::ImageSet& images, const Extractor& extractor) {
  const image::Format format{.channels = 0, .decoding = extractor.decoding()};
  return good_examples(extractor.strategy(), images.dataset.map(image::decode("image", format)));
}

class Reranker {
 public:
  Reranker(const Extractor& extractor, const RerankOptions& options)
      : extractor_(extractor), options_(options) {}

  void run(std::vector<Ranking>& rankings, const data::Dataset& index,
           const data::Dataset& queries) {
    Positions all_queries;
    for (std::size_t query = 0; query < rankings.size(); ++query) {
      all_queries.push_back(static_cast<std::int64_t>(query));
      for (Neighbor& result : first_of(rankings[query])) {
        claims_[result.position].push_back({query, &result});
      }
    }
    Positions claimed;
    for (const auto& [position, claims] : claims_) claimed.push_back(position);
    images_ = std::ssize(all_queries) + std::ssize(claimed);

    extract(queries, all_queries,
            [&](std::int64_t, const LocalFeatures& features) { of_queries_.push_back(features); });
    extract(index, claimed, [&](std::int64_t position, const LocalFeatures& features) {
      settle(claims_[position], features);
    });
    for (Ranking& ranking : rankings) std::ranges::sort(first_of(ranking), is_better);
  }

 private:
  using Positions = std::vector<std::int64_t>;

  [[nodiscard]] std::span<Neighbor> first_of(Ranking& ranking) const {
    return std::span(ranking).first(std::min<std::size_t>(options_.count, ranking.size()));
  }

  void extract(const data::Dataset& images, const Positions& positions,
               const std::function<void(std::int64_t position, const LocalFeatures&)>& use) {
    const std::size_t chunk = images_per_replica * extractor_.strategy().replicas();
    for (std::size_t first = 0; first < positions.size(); first += chunk) {
      if (options_.progress) options_.progress(done_, images_);
      std::vector<Array> pixels(std::min(chunk, positions.size() - first));
      on_every_rank(extractor_.strategy(), "rerank", [&] {
        throw_if_interrupted();
        for (std::size_t i = 0; i < pixels.size(); ++i) {
          pixels[i] = images.example(positions[first + i])["image"];
        }
      });
      const std::vector<LocalFeatures> features = extractor_(pixels);
      for (std::size_t i = 0; i < pixels.size(); ++i) use(positions[first + i], features[i]);
      done_ += std::ssize(pixels);
    }
  }

  /// Verifies the claims on one image of the index.
  void settle(const std::vector<Claim>& claims, const LocalFeatures& features) const {
    const int asked = state_of(extractor_.strategy()).options.threads;
    const int threads = asked > 0 ? asked : available_cores();
    const SourceLine where = CallSite::current();
    const auto verify_share = [&](int, std::int64_t begin, std::int64_t end) {
      const CallSite site(where);
      for (const auto& [query, result] : std::span(claims).subspan(begin, end - begin)) {
        const std::size_t inliers =
            verify(of_queries_[query], features, options_.verify).inliers.size();
        result->score += static_cast<float>(options_.inlier_weight * static_cast<double>(inliers));
      }
    };
    cpu::for_each_part(static_cast<int>(std::min<std::size_t>(threads, claims.size())),
                       std::ssize(claims), verify_share);
  }

  const Extractor& extractor_;
  const RerankOptions& options_;
  /// By the position in the index.
  std::map<std::int64_t, std::vector<Claim>> claims_;
  std::vector<LocalFeatures> of_queries_;
  std::int64_t images_ = 0;
  std::int64_t done_ = 0;
};

}  // namespace

std::vector<Ranking> rerank(std::vector<Ranking> rankings, const Extractor& extractor,
                            const data::ImageSet& index, const data::ImageSet& queries,
                            const RerankOptions& options, Location where) {
  const CallSite site(where);
  if (options.count < 1) fail("re-ranking needs a count of 1 or more, but got {}.", options.count);
  require_not_negative("an inlier's weight", options.inlier_weight);
  const data::Dataset index_pixels = pixels_of(index, extractor);
  const data::Dataset query_pixels = pixels_of(queries, extractor);
  require_rankings_of(rankings, index_pixels.examples(), query_pixels.examples());
  Reranker(extractor, options).run(rankings, index_pixels, query_pixels);
  return rankings;
}

}  // namespace lockstep::retrieval
