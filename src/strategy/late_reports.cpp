#include "strategy/late_reports.hpp"

#include "core/log.hpp"
#include "strategy/reports.hpp"

namespace lockstep {

LateReports::~LateReports() {
  try {
    deliver_through();
  } catch (const std::exception& error) {
    write_log({LogLevel::error, error.what()});
  }
}

std::int64_t LateReports::add(std::shared_ptr<const Reports> reports, std::vector<Array> outputs,
                              StepContext context) {
  const std::scoped_lock lock(mutex_);
  entries_.push_back({++steps_, std::move(reports), std::move(outputs), std::move(context)});
  return steps_;
}

void LateReports::deliver_through(std::int64_t number) {
  const std::scoped_lock lock(mutex_);
  try {
    for (; !entries_.empty() && entries_.front().number <= number; entries_.pop_front()) {
      entries_.front().reports->deliver(entries_.front().outputs, entries_.front().context);
    }
  } catch (...) {
    entries_.clear();
    throw;
  }
}

}  // namespace lockstep
