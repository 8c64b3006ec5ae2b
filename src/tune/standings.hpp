#pragma once

#include "tune/scan_folder.hpp"

namespace lockstep::tune {

/// Ranks trials, and decides which go on under halving. Its decisions follow from the records
/// alone, so a restart, or another order of ending, makes the same ones.
class Standings {
 public:
  Standings(std::int64_t trials, const ScanOptions& options);

  /// 1 without halving.
  [[nodiscard]] int rounds() const { return rounds_; }
  /// A round trains for one in so many of the epochs.
  [[nodiscard]] std::int64_t divisor(int round) const;

  /// How many trials are in a round, of those that have begun, and the number of each.
  [[nodiscard]] std::int64_t field_size(int round) const;
  [[nodiscard]] std::int64_t entrant(int round, std::int64_t position) const;
  /// Once all have been through the latest round, chooses the next one's field.
  void promote(const Records& records);

  [[nodiscard]] Results results(const Records& records) const;

 private:
  [[nodiscard]] Outcome outcome(std::int64_t number, const Record& record) const;
  /// Of two trials in one round, the better has the lesser key.
  [[nodiscard]] std::tuple<double, double, std::int64_t> key(const Scores& scores,
                                                             std::int64_t number) const;

  std::int64_t trials_;
  int factor_;
  Monitor metric_;
  int rounds_ = 1;
  /// Those of the second round and later, each in the order of the trials' numbers.
  std::vector<std::vector<std::int64_t>> fields_;
};

}  // namespace lockstep::tune
