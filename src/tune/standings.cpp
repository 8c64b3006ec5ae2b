#include "tune/standings.hpp"

#include <cmath>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "train/monitor.hpp"

namespace lockstep::tune {

Standings::Standings(std::int64_t trials, const ScanOptions& options)
    : trials_(trials), factor_(options.halving), metric_(options.metric) {
  if (factor_ == 0) return;
  if (factor_ < 2) fail("halving cannot keep one in {} trials.", factor_, Hint("Use 2 or more."));
  if (trials == data::endless) fail("halving needs a number of trials.", Hint("Give one."));
  // The last round has at least `factor_` trials, but a small scan is still cut once.
  for (std::int64_t left = trials / factor_; left >= factor_; left /= factor_) ++rounds_;
  if (trials > 1) rounds_ = std::max(rounds_, 2);
}

std::int64_t Standings::divisor(int round) const {
  std::int64_t result = 1;
  for (; round < rounds_; ++round) result *= factor_;
  return result;
}

std::int64_t Standings::field_size(int round) const {
  return round == 1 ? trials_ : std::ssize(fields_[round - 2]);
}

std::int64_t Standings::entrant(int round, std::int64_t position) const {
  return round == 1 ? position + 1 : fields_[round - 2][position];
}

void Standings::promote(const Records& records) {
  const auto round = static_cast<int>(fields_.size()) + 1;
  std::vector<std::int64_t> field;
  for (std::int64_t position = 0; position < field_size(round); ++position) {
    // One that has failed in a later round counts here, as it did before a restart.
    const std::int64_t number = entrant(round, position);
    if (std::ssize(records.at(number).rounds) >= round) field.push_back(number);
  }
  std::ranges::sort(field, {}, [&](std::int64_t number) {
    return key(records.at(number).rounds[round - 1], number);
  });
  field.resize(std::min(std::ssize(field), (field_size(round) + factor_ - 1) / factor_));
  std::ranges::sort(field);
  fields_.push_back(std::move(field));
}

std::tuple<double, double, std::int64_t> Standings::key(const Scores& scores,
                                                        std::int64_t number) const {
  const double* score = scores.find(metric_.name);
  const double* loss = scores.find("val_loss");
  const double sign = wants_lower(metric_) ? 1 : -1;
  return {score != nullptr ? sign * *score : HUGE_VAL, loss != nullptr ? *loss : HUGE_VAL, number};
}

Outcome Standings::outcome(std::int64_t number, const Record& record) const {
  Outcome result{.number = number,
                 .parameters = record.parameters,
                 .round = static_cast<int>(record.rounds.size()),
                 .error = record.error,
                 .threads = record.threads,
                 .seconds = record.seconds};
  if (record.has_failed()) {
    result.status = Outcome::Status::failed;
    ++result.round;
    return result;
  }
  result.scores = record.rounds.back();
  if (result.round < rounds_) {
    const bool is_out = !fields_.empty() && !std::ranges::binary_search(fields_.back(), number);
    result.status = is_out ? Outcome::Status::stopped : Outcome::Status::paused;
  }
  return result;
}

Results Standings::results(const Records& records) const {
  Results results;
  for (const auto& [number, record] : records) results.trials.push_back(outcome(number, record));
  std::ranges::sort(results.trials, {}, [&](const Outcome& trial) {
    const int reach = trial.status == Outcome::Status::failed ? 0 : trial.round;
    return std::pair(-reach, key(trial.scores, trial.number));
  });
  return results;
}

const Outcome& Results::best(Location where) const {
  const CallSite site(where);
  if (!trials.empty() && trials.front().status == Outcome::Status::done) return trials.front();
  if (!finished)
    fail(ErrorKind::invalid_state, "no trial is done yet.", Hint("Run the scan again to go on."));
  const auto failed = std::ranges::find(trials, Outcome::Status::failed, &Outcome::status);
  if (failed == trials.end()) fail(ErrorKind::invalid_state, "there are no trials.");
  fail(ErrorKind::invalid_state, "no trial got to its end. Trial {} failed with: {}",
       failed->number, failed->error);
}

}  // namespace lockstep::tune
