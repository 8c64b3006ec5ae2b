// Runs a scan's rounds, each on a few threads that take trials as they come.
#include "tune/scan.hpp"

#include <cmath>
#include <mutex>
#include <thread>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/log.hpp"
#include "core/machine.hpp"
#include "io/file.hpp"
#include "strategy/state.hpp"
#include "tune/page.hpp"
#include "tune/standings.hpp"
#include "tune/table.hpp"
#include "tune/trial.hpp"

namespace lockstep::tune {
namespace {

using Clock = std::chrono::steady_clock;
using Status = Outcome::Status;

constexpr int most_threads = 1024;

int threads_of_a_trial(const ScanOptions& options) {
  if (options.parallel < 1 || options.parallel > most_threads || options.threads < 0 ||
      options.threads > most_threads) {
    fail("cannot run {} trials side by side on {} threads each.", options.parallel, options.threads,
         Hint("Use 1 to {} for both.", most_threads));
  }
  return options.threads > 0 ? options.threads : std::max(1, available_cores() / options.parallel);
}

std::optional<Strategy> callers_strategy() {
  std::optional<Strategy> strategy = strategy_in_scope();
  if (strategy && state_of(*strategy).cluster) {
    fail("a scan runs in one process, and not on the ranks of MPI.", Hint("Use another strategy."));
  }
  return strategy;
}

class Scan {
 public:
  Scan(const std::filesystem::path& path, const Space& space, const TrialFunction& function,
       const ScanOptions& options, const ScanHooks& hooks)
      : space_(space),
        function_(function),
        options_(options),
        threads_(threads_of_a_trial(options)),
        sampler_(space, options),
        standings_(sampler_.count(), options),
        folder_(path, sampler_.count(), settings(), hooks, options.overwrite) {}

  Results run() && {
    for (const auto& [number, record] : folder_.records()) require_metric(number, record);
    if (options_.verbose && !folder_.records().empty()) {
      log_info("Resuming the scan in {}, which has {} trials", folder_.path().string(),
               folder_.records().size());
    }
    for (int round = 1; round <= standings_.rounds() && !is_halted(); ++round) {
      if (round > 1) standings_.promote(folder_.records());
      remove_spent_checkpoints();
      run_round(round);
    }
    Results results = standings_.results(folder_.records());
    results.finished = !is_halted();
    try {
      publish(results);
    } catch (const Error&) {
      // On a full disk this fails too, and the first error says more.
      if (!error_) throw;
    }
    if (error_) std::rethrow_exception(error_);
    if (results.finished) (void)results.best();
    return results;
  }

 private:
  using Lock = std::unique_lock<std::mutex>;

  /// What decides which trial has which number, and what its scores are. The metric and the number
  /// of trials are not among that, so a restart may change them.
  [[nodiscard]] Named<std::string> settings() const {
    Named<std::string> all = {{"the parameters", quoted_list(space_.names())}};
    for (const auto& [name, range] : space_) all.set(name + " =", to_string(range));
    all.set("a search", sampler_.is_random() ? fmt::format("at random, by seed {}", options_.seed)
                                             : "of the grid");
    if (options_.halving > 0) {
      all.set("halving", fmt::format("by {} in {} rounds", options_.halving, standings_.rounds()));
    }
    for (const auto& [name, value] : options_.settings) all.set(name, value);
    return all;
  }

  [[nodiscard]] bool is_halted() const { return error_ || is_out_of_time_; }

  void require_metric(std::int64_t number, const Record& record) const {
    for (const Scores& scores : record.rounds) {
      if (scores.contains(options_.metric.name)) continue;
      fail("the scan ranks by \"{}\", but the scores of trial {} are {}.", options_.metric.name,
           number, quoted_list(scores.names()),
           Hint("Rank by one of those; or add that score, and remove {}.",
                folder_.trial(number).string()));
    }
  }

  void remove_spent_checkpoints() const {
    for (const Outcome& trial : standings_.results(folder_.records()).trials) {
      if (trial.status != Status::paused) folder_.remove_checkpoints(trial.number);
    }
  }

  void run_round(int round) {
    position_ = 0;
    std::vector<std::jthread> others;
    while (std::ssize(others) + 1 <
           std::min<std::int64_t>(options_.parallel, standings_.field_size(round))) {
      others.emplace_back([this, round] { work(round); });
    }
    work(round);
  }

  void work(int round) {
    const CallSite site(where_);
    const CoreShare share(threads_);
    Lock lock(mutex_);
    try {
      while (const std::optional<std::int64_t> number = next_trial(round)) {
        const auto known = folder_.records().find(*number);
        Record record =
            known != folder_.records().end() ? known->second : Record{sampler_.point(*number)};
        lock.unlock();
        attempt(*number, round, record);
        lock.lock();
        conclude(*number, round, record);
      }
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      if (!error_) error_ = std::current_exception();
    }
  }

  std::optional<std::int64_t> next_trial(int round) {
    while (!is_halted() && position_ < standings_.field_size(round)) {
      const std::int64_t number = standings_.entrant(round, position_++);
      if (const auto known = folder_.records().find(number); known != folder_.records().end()) {
        if (known->second.has_failed() || std::ssize(known->second.rounds) >= round) continue;
      }
      is_out_of_time_ = std::exchange(has_begun_, true) && options_.time_limit.count() > 0 &&
                        Clock::now() - start_ >= options_.time_limit;
      if (!is_out_of_time_) return number;
    }
    return std::nullopt;
  }

  /// Adds a round's scores to the record, or else its error.
  void attempt(std::int64_t number, int round, Record& record) const {
    const Clock::time_point start = Clock::now();
    const Trial trial = handle_to<Trial>(std::make_shared<Trial::State>(
        Trial::State{number, record.parameters, folder_.trial(number), standings_.divisor(round)}));
    try {
      const Scores scores = call(trial);
      const auto bad =
          std::ranges::find_if(scores, [](auto& s) { return !std::isfinite(s.second); });
      if (bad != scores.end()) record.error = fmt::format("its {} is not finite.", bad->first);
      if (bad == scores.end()) record.rounds.push_back(scores);
    } catch (const Suspended&) {
      throw;
    } catch (const Misuse&) {
      throw;
    } catch (const std::exception& error) {
      const auto* own = dynamic_cast<const Error*>(&error);
      if (own != nullptr && own->kind() == ErrorKind::interrupted) throw;
      if (io::is_fault_of_storage(std::current_exception())) throw;
      record.error = *error.what() != '\0' ? error.what() : "it threw an exception with no text.";
    } catch (...) {
      record.error = "it threw something that is not a std::exception.";
    }
    record.threads = threads_;
    record.seconds += std::chrono::duration<double>(Clock::now() - start).count();
  }

  [[nodiscard]] Scores call(const Trial& trial) const {
    if (!strategy_) return function_(trial);
    StrategyOptions options = state_of(*strategy_).options;
    options.threads = threads_;
    const Scope scope = Strategy(strategy_->name(), options).scope();
    return function_(trial);
  }

  void conclude(std::int64_t number, int round, const Record& record) {
    folder_.write(number, record);
    if (record.has_failed() || round == standings_.rounds()) folder_.remove_checkpoints(number);
    require_metric(number, record);
    if (options_.verbose) announce(number, round, record);
    // The summaries grow with the scan, and must not come to take longer than quick trials do.
    if (Clock::now() >= next_publication_) publish(standings_.results(folder_.records()));
  }

  void announce(std::int64_t number, int round, const Record& record) const {
    std::string line = fmt::format("trial {}", number);
    if (sampler_.count() != data::endless) line += fmt::format("/{}", sampler_.count());
    if (standings_.rounds() > 1) line += fmt::format(", round {}/{}", round, standings_.rounds());
    for (const auto& [name, value] : record.parameters) {
      line += fmt::format("  {} {}", name, shortened(value));
    }
    const std::string& metric = options_.metric.name;
    log_info("{}  {}", line,
             record.has_failed() ? "failed: " + first_line(record.error)
                                 : fmt::format("{} {:.4f}", metric, record.rounds.back()[metric]));
  }

  void publish(const Results& results) {
    if (results.trials.empty()) return;
    const Clock::time_point start = Clock::now();
    write_csv(folder_.table(), exact_rows(results));
    const std::string title = std::filesystem::canonical(folder_.path()).filename();
    write_file(folder_.page(), make_page(title, space_, options_.metric.name, results));
    if (results.trials[0].status == Status::done) folder_.set_best(results.trials[0].number);
    next_publication_ = start + 20 * (Clock::now() - start);
  }

  const Space& space_;
  const TrialFunction& function_;
  const ScanOptions& options_;
  const SourceLine where_ = CallSite::current();
  const Clock::time_point start_ = Clock::now();
  const std::optional<Strategy> strategy_ = callers_strategy();
  const int threads_;

  /// Guards all below, while a round runs.
  std::mutex mutex_;
  Sampler sampler_;
  Standings standings_;
  ScanFolder folder_;
  /// In the round's field.
  std::int64_t position_ = 0;
  bool has_begun_ = false;
  bool is_out_of_time_ = false;
  std::exception_ptr error_;
  Clock::time_point next_publication_;
};

}  // namespace

Results run_scan(const std::filesystem::path& folder, const Space& space,
                 const TrialFunction& trial, const ScanOptions& options, const ScanHooks& hooks) {
  return Scan(folder, space, trial, options, hooks).run();
}

Results scan(const std::filesystem::path& folder, const Space& space, const TrialFunction& trial,
             const ScanOptions& options, Location where) {
  const CallSite site(where);
  if (!trial) fail("the scan was given no trial function.");
  return run_scan(folder, space, trial, options, {});
}

}  // namespace lockstep::tune
