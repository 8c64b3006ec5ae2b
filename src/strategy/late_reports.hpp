#pragma once

#include <deque>
#include <mutex>

#include "strategy/feed.hpp"

namespace lockstep {

class Reports;

/// The reports of steps that a device may still be running. They are delivered in order: a few
/// steps late, or sooner if the host asks for something that comes after them.
class LateReports {
 public:
  LateReports() = default;
  LateReports(const LateReports&) = delete;
  LateReports& operator=(const LateReports&) = delete;
  /// A failure that nobody has asked about is printed.
  ~LateReports();

  /// Returns the step's number.
  std::int64_t add(std::shared_ptr<const Reports> reports, std::vector<Array> outputs,
                   StepContext context);
  /// Throws the first failure. Those of steps that were started meanwhile follow from it, and are
  /// dropped.
  void deliver_through(std::int64_t number = INT64_MAX);

 private:
  struct Entry {
    std::int64_t number;
    std::shared_ptr<const Reports> reports;
    std::vector<Array> outputs;
    StepContext context;
  };

  std::mutex mutex_;
  std::deque<Entry> entries_;
  std::int64_t steps_ = 0;
};

}  // namespace lockstep
