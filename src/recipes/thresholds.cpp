#include "recipes/thresholds.hpp"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "recipes/output.hpp"
#include "strategy/ranks.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

/// The candidates are the hundredths.
constexpr int steps = 100;
/// With fewer yeses, the best threshold is mostly chance.
constexpr double least_yeses = 5;

float threshold_at(int step) { return static_cast<float>(step) / steps; }

/// One tag's noes and yeses, by the number of candidates that their probability is above.
struct Histogram {
  void add(float probability, bool is_yes) {
    int above = 0;
    while (above + 1 < steps && probability > threshold_at(above + 1)) ++above;
    ++(is_yes ? yeses : noes)[above];
  }

  /// Of equally good ones, the nearest to a half.
  [[nodiscard]] float best() const {
    const auto from = [](const auto& counts, int step) {
      return std::accumulate(counts.begin() + step, counts.end(), 0.0);
    };
    const double all = from(yeses, 0);
    if (all < least_yeses) return 0.5;
    const auto merit = [&](int step) {
      const double hits = from(yeses, step);
      return std::pair(2 * hits / (all + hits + from(noes, step)), -std::abs(step - steps / 2));
    };
    int chosen = steps / 2;
    for (int step = 1; step < steps; ++step) {
      if (merit(step) > merit(chosen)) chosen = step;
    }
    return threshold_at(chosen);
  }

  std::array<double, steps> noes{};
  std::array<double, steps> yeses{};
};

}  // namespace

void choose_thresholds(const Job& job, const RunFolder& folder) {
  const bool out_of_fold = is_judged_out_of_fold(job);
  if (job.data.schema.task != Task::multi_label || (!out_of_fold && !job.data.val)) return;
  std::vector<Histogram> tags(job.data.schema.units.size());
  const auto count = [&](const Case& each) {
    for (std::size_t i = 0; i < tags.size(); ++i)
      tags[i].add(each.predicted[i], each.actual[i] > 0);
  };
  const Strategy strategy = job.model.strategy();
  if (out_of_fold) {
    on_chief(strategy, "thresholds", [&] { Cases::out_of_fold(job, folder).for_each(count); });
  } else {
    Cases::predicted(job, *job.data.val).for_each(count);
  }
  Array best(f32, {std::ssize(tags)});
  std::ranges::transform(tags, best.mutable_values().begin(), &Histogram::best);
  best = broadcast_from_chief(strategy, {{"thresholds", best}})["thresholds"];
  Scoring scoring = Scoring::of(job.model);
  scoring.thresholds.assign(best.values().begin(), best.values().end());
  scoring.store_in(job.model);
  compile_classifier(job.model);
  if (!job.recipe.options.verbose) return;
  const auto [low, high] = std::ranges::minmax(scoring.thresholds);
  note(fmt::format("The tags' thresholds, by the {} predictions, are from {} to {}",
                   out_of_fold ? "out-of-fold" : "validation", low, high));
}

}  // namespace lockstep::recipes
