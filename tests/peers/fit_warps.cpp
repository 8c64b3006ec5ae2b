// Lockstep's side of compare_warps.py: fit_warps RUN FIRST SECOND [FIRST SECOND...]
// Prints a line for each pair of images: the number of inliers, and the six numbers of the warp.
#include <iostream>

#include "lockstep/retrieval.hpp"

namespace ls = lockstep;

int main(int argc, char** argv) try {
  if (argc < 4 || argc % 2 != 0) throw std::runtime_error("usage: fit_warps RUN FIRST SECOND...");
  const ls::retrieval::Extractor extract(ls::load(argv[1]));
  for (int i = 2; i < argc; i += 2) {
    const auto [affine, inliers] = ls::retrieval::verify(extract(ls::image::read(argv[i])),
                                                         extract(ls::image::read(argv[i + 1])));
    std::cout << inliers.size();
    for (const double entry : affine) std::cout << ' ' << entry;
    std::cout << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
