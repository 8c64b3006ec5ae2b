#pragma once

#include <map>
#include <mutex>

#include "data/examples.hpp"

namespace lockstep::data {

/// Whether an error that arose on one example is that example's fault, so that skipping covers it.
bool is_bad_example(const Error& error);

/// The bad examples of a source, shared by all datasets and passes that are made from it.
class SkipLog {
 public:
  /// An example counts once, however often it is met.
  void note(std::string example, std::string_view problem);
  void note(const std::string& example, const Error& error);
  /// By example, what was wrong, without the advice.
  [[nodiscard]] std::map<std::string, std::string> causes() const;

 private:
  mutable std::mutex mutex_;
  std::map<std::string, std::string> causes_;
};

/// A new log, or null if bad examples are to be errors.
std::shared_ptr<SkipLog> skip_log_if(bool skip_bad_records);

/// Where an example is bad, another of the input's stands in for it. The choice depends on `random`
/// and the example alone, so every process makes the same.
SharedExamples with_stand_ins(SharedExamples input, std::shared_ptr<SkipLog> log,
                              const Random& random);

/// For scoring: a dataset, batched or not, without the examples that others would stand in for. If
/// it skips bad examples, that reads all of them.
Dataset without_bad_examples(const Dataset& dataset);

}  // namespace lockstep::data
