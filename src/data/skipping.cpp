#include "data/skipping.hpp"

#include <algorithm>
#include <optional>
#include <typeinfo>

#include "core/fail.hpp"
#include "data/scan.hpp"

namespace lockstep::data {
namespace {

class StandIns final : public InPlaceStage {
 public:
  StandIns(SharedExamples input, std::shared_ptr<SkipLog> log, const Random& random)
      : InPlaceStage(std::move(input)), log_(std::move(log)), random_(random) {}

  Arrays get(std::int64_t position) const override {
    // Random tries escape a damaged shard, where the next examples in line would all be bad too.
    constexpr int most_tries = 200;
    const std::int64_t reach = size() == endless ? position + 1024 : size();
    Random random = random_.fork(position);
    std::optional<Error> first_error;
    for (std::int64_t tries = 0, at = position; tries < most_tries; ++tries) {
      try {
        return input().get(at);
      } catch (const Error& error) {
        if (!is_bad_example(error)) throw;
        log_->note(describe(at), error);
        if (tries == 0) first_error = error;
      }
      at = random.below(reach);
    }
    fail_from(*first_error,
              "no example that could stand in for a bad one was found in {} tries: {}", most_tries,
              first_error->problem());
  }

 private:
  std::shared_ptr<SkipLog> log_;
  Random random_;
};

}  // namespace

bool is_bad_example(const Error& error) {
  switch (error.kind()) {
    case ErrorKind::bad_data:
    // A record may lack a feature, or name a file that is gone.
    case ErrorKind::unknown_name:
    case ErrorKind::not_found:
    // This is how a program that knows no kinds refuses an example.
    case ErrorKind::unspecified: return true;
    // Other failures to read, such as a lack of descriptors, could strike any example.
    case ErrorKind::io: return system_cause(error.cause()) == std::errc::permission_denied;
    default: return false;
  }
}

void SkipLog::note(const std::string& example, const Error& error) {
  // A class of the user's own passes through the stages as it is, and so names no example.
  note(example,
       typeid(error) == typeid(Error) ? error.problem() : example + ": " + error.problem());
}

void SkipLog::note(std::string example, std::string_view problem) {
  const std::lock_guard lock(mutex_);
  causes_.try_emplace(std::move(example), problem);
}

std::map<std::string, std::string> SkipLog::causes() const {
  const std::lock_guard lock(mutex_);
  return causes_;
}

std::shared_ptr<SkipLog> skip_log_if(bool skip_bad_records) {
  return skip_bad_records ? std::make_shared<SkipLog>() : nullptr;
}

SharedExamples with_stand_ins(SharedExamples input, std::shared_ptr<SkipLog> log,
                              const Random& random) {
  return std::make_shared<StandIns>(std::move(input), std::move(log), random);
}

Dataset without_bad_examples(const Dataset& dataset) {
  const Dataset::State& state = state_of(dataset);
  if (state.skip_log() == nullptr) return dataset;
  const SharedExamples examples = state.open_pass(0);
  Dataset::State good =
      state_of(subset(dataset, scan(*examples, state.skip_log(), [&](std::int64_t at) {
                        (void)examples->get(at);
                        return true;
                      })));
  good.skip_logs.clear();
  if (good.size < good.batch_size) good.batch.drop_remainder = false;
  return from_state(std::move(good));
}

std::vector<std::string> Dataset::skipped() const {
  std::map<std::string, std::string> all;
  for (const auto& log : state_->skip_logs) all.merge(log->causes());
  std::vector<std::pair<std::string, std::string>> entries(all.begin(), all.end());
  // Names end in a number, and record 9 should come before record 10.
  std::ranges::stable_sort(entries, {}, [](const auto& entry) {
    const std::string_view name = entry.first;
    return std::pair(name.substr(0, name.find_last_not_of("0123456789") + 1), name.size());
  });
  std::vector<std::string> causes;
  causes.reserve(entries.size());
  for (auto& entry : entries) causes.push_back(std::move(entry.second));
  return causes;
}

}  // namespace lockstep::data
