#include "core/call_site.hpp"
#include "core/log.hpp"
#include "recipes/job.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/presets.hpp"

namespace lockstep::recipes {

Footprint check(const std::string& data, const Strategy& target, const Options& options,
                Location where) {
  const CallSite site(where);
  const Options given = validated(options);
  const TrainingData opened = TrainingData::open(data, given);
  const Job job(opened, Recipe(given, opened), Job::Weights::random);
  const Options& settled = job.recipe.options;
  // The last phase needs the most. If it keeps features, that is for running the backbone.
  Recipe::Phase phase = job.recipe.phases().back();
  phase.keeps_features = false;
  const Model model = job.compiled_for(phase);
  const data::Dataset batches = job.batches(phase);
  if (settled.verbose && target.is_chief()) {
    log_info("Compiling the step of {} at {}, for a batch of {} on {}", *settled.model,
             settled.size ? value_text(*settled.size)
                          : fmt::format("{} columns", settled.columns.size()),
             std::min(batches.batch_size(), batches.examples()), target.name());
  }
  if (!given.preset) return model.check(batches, target);
  const Scope scope = target.scope();
  return model.check(
      batches, make_strategy(running_options(
                   {.preset = given.preset, .running = {.precision = given.running.precision}})));
}

}  // namespace lockstep::recipes
