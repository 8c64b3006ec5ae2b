#pragma once

#include <chrono>
#include <numeric>
#include <thread>

#include "lockstep/data.hpp"

/// Small datasets of numbers, and ways to look at them.
namespace lockstep::test {

using Numbers = std::vector<std::int32_t>;

inline Numbers count_to(int count) {
  Numbers numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

/// Examples whose feature "n" is 0, 1, 2 and so on.
inline data::Dataset counting(int count) {
  return data::arrays({{"n", Array({count}, count_to(count))}});
}

inline Numbers values_of(const Array& array) {
  return {array.values<std::int32_t>().begin(), array.values<std::int32_t>().end()};
}

inline Numbers stream(const data::Dataset& dataset, const char* feature = "n", int pass = 0,
                      int parts = 1) {
  Numbers all;
  for (const data::Batch& batch : dataset.pass(pass)) {
    for (int part = 0; part < parts; ++part) {
      for (const int value : values_of(batch.read_part(part, parts)[feature])) all.push_back(value);
    }
  }
  return all;
}

inline Arrays unchanged(Arrays example) { return example; }

/// Slow enough to be handed to workers.
inline Arrays slowly(Arrays example) {
  std::this_thread::sleep_for(std::chrono::microseconds(200));
  return example;
}

inline data::RandomTransform draw(const std::string& feature) {
  return [feature](Arrays example, Random& random) {
    example.set(feature, Array::scalar(static_cast<std::int32_t>(random.below(1 << 30))));
    return example;
  };
}

using Strings = std::vector<std::string>;

/// A feature of every example, as text.
inline Strings column(const data::Dataset& dataset, const char* name) {
  Strings all;
  for (const data::Batch& batch : dataset.batch(64).pass(0)) {
    const Array values = batch.read()[name];
    for (int i = 0; i < values.elements(); ++i) {
      all.push_back(values.dtype() == bytes ? values.values<std::string>()[i]
                                            : std::to_string(static_cast<int>(values.at(i))));
    }
  }
  return all;
}

}  // namespace lockstep::test
