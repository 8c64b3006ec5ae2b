#include "core/call_site.hpp"
#include "core/log.hpp"
#include "recipes/job.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"

namespace lockstep::recipes {

Footprint check(const std::string& data, const Strategy& target, const Options& options,
                Location where) {
  const CallSite site(where);
  const Options given = validated(options);
  const TrainingData opened = TrainingData::open(data, given);
  const Job job(opened, Recipe(given, opened), Job::Weights::random);
  const Options& settled = job.recipe.options;
  // The step with all layers training needs the most, unless there is none.
  if (settled.freeze_epochs == settled.epochs) job.model.layer(backbone_layer).set_trainable(false);
  job.compile(*settled.epochs);
  if (settled.verbose && target.is_chief()) {
    log_info("Compiling the step of {} at {}, for a batch of {} on {}", *settled.model,
             settled.size ? value_text(*settled.size)
                          : fmt::format("{} columns", settled.columns.size()),
             std::min(*settled.batch, job.batches.examples()), target.name());
  }
  return job.model.check(job.batches, target);
}

}  // namespace lockstep::recipes
