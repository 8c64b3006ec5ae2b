// Lockstep's side of bench/search.py: time_search VECTORS OUTPUT
// VECTORS holds "index" and "queries". OUTPUT gets the 100 best "positions" for each query.
#include <chrono>
#include <cstdio>

#include "lockstep/files.hpp"
#include "lockstep/retrieval.hpp"
#include "peak_memory.hpp"

namespace ls = lockstep;

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const ls::Arrays vectors = ls::read_safetensors(argv[1]);
  (void)ls::retrieval::search(vectors["queries"], vectors["queries"].rows(0, 1));

  const auto start = std::chrono::steady_clock::now();
  const auto rankings = ls::retrieval::search(vectors["index"], vectors["queries"]);
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  std::printf("{\"seconds\": %.4f, \"peak_rss_mb\": %.1f}\n", seconds.count(), peak_rss_mb());

  std::vector<std::int64_t> positions;
  for (const ls::retrieval::Ranking& ranking : rankings) {
    for (const ls::retrieval::Neighbor& result : ranking) positions.push_back(result.position);
  }
  ls::write_safetensors(argv[2],
                        {{"positions", ls::Array({std::ssize(rankings), 100}, positions)}});
}
