// What `lockstep train DATA --val-split 0.2 --out RUN` and then `lockstep predict` do.
#include <iostream>
#include <lockstep/lockstep.hpp>

int main(int argc, char** argv) try {
  if (argc != 5) throw std::runtime_error("usage: recipe DATA RUN NEW_DATA FILE");
  const auto run = lockstep::recipes::train(argv[1], {.out = argv[2], .val_split = 0.2});
  run.write_predictions(argv[3], argv[4], {.probabilities = true});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
