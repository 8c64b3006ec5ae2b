#pragma once

#include <set>

#include "lockstep/tune.hpp"

namespace lockstep::tune {

/// A value for each parameter.
using Point = Named<std::string>;

/// "relu,elu" or "uniform:0:1".
std::string to_string(const Range& range);

/// The points that a scan tries, in order. The nth does not depend on how many there are.
class Sampler {
 public:
  /// Fails on a space or options that make no sense.
  Sampler(Space space, const ScanOptions& options);

  /// `data::endless` where time is the only limit.
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] bool is_random() const { return is_random_; }
  /// Trials count from 1.
  Point point(std::int64_t trial);

 private:
  [[nodiscard]] Point on_grid(std::int64_t position) const;
  [[nodiscard]] Point draw(std::uint64_t attempt) const;

  Space space_;
  Random random_;
  bool is_continuous_ = false;
  bool is_random_ = false;
  std::int64_t count_ = 1;
  std::uint64_t attempts_ = 0;
  std::vector<Point> drawn_;
  std::set<std::vector<Point::Entry>> seen_;
};

}  // namespace lockstep::tune
