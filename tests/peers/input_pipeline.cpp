// Lockstep's side of bench/input.py: input_pipeline RECORDS SIZE BATCH.
#include <chrono>
#include <cstdio>
#include <ctime>
#include <string>

#include "lockstep/augment.hpp"
#include "peak_memory.hpp"

namespace ls = lockstep;

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const std::int64_t size = std::stoll(argv[2]);
  const auto start = std::chrono::steady_clock::now();
  const ls::data::Dataset batches =
      ls::data::tfrecords(argv[1])
          .map(ls::image::decode("image", {.size = {size, size}, .fit = ls::image::Fit::stretch}))
          .map(ls::image::random_flip("image"))
          .batch(std::stoll(argv[3]));
  std::int64_t images = 0;
  for (const ls::data::Batch& batch : batches.pass(0)) images += batch.read()["image"].shape()[0];
  const std::chrono::duration<double> seconds = std::chrono::steady_clock::now() - start;
  const double cpu_ms = 1e3 * static_cast<double>(std::clock()) / CLOCKS_PER_SEC;
  std::printf("{\"images_per_s\": %.1f, \"cpu_ms\": %.3f, \"peak_rss_mb\": %.1f}\n",
              images / seconds.count(), cpu_ms / images, peak_rss_mb());
}
