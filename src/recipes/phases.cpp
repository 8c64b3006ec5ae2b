#include "recipes/phases.hpp"

#include <fmt/core.h>

#include "recipes/best_epoch.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/option_values.hpp"
#include "recipes/output.hpp"

namespace lockstep::recipes {
namespace {

FitCheckpoints checkpoints_for(const Options& options, const RunFolder& folder,
                               const Named<std::string>& settings) {
  FitCheckpoints checkpoints{.folder = folder.checkpoints(), .settings = settings};
  if (const auto* steps = std::get_if<std::int64_t>(&*options.checkpoint_every)) {
    checkpoints.every_steps = *steps;
  } else {
    checkpoints.every = std::get<Seconds>(*options.checkpoint_every);
  }
  return checkpoints;
}

}  // namespace

Outcome fit_phases(const Job& job, const RunFolder& folder, const Named<std::string>& settings,
                   const std::vector<Callback>& alarms) {
  const Options& options = job.recipe.options;
  FitOptions fitting{.callbacks = {CSVLogger(folder.history())},
                     .verbose = options.verbose,
                     .checkpoints = checkpoints_for(options, folder, settings)};
  std::optional<BestEpoch> best;
  const int first_of_last = job.recipe.phases().back().first;
  if ((*options.keep_best || options.patience) && job.data.val) {
    std::optional<Layer> kept;
    if (*options.keep_best) kept = job.ends_on_features() ? heads_model_of(job.model) : job.model;
    best.emplace(kept, BestEpoch::Rule{monitor_of(options, job.data.heads), options.patience,
                                       first_of_last});
    fitting.callbacks.push_back(best->callback());
  }
  fitting.callbacks.insert(fitting.callbacks.end(), alarms.begin(), alarms.end());

  History history;
  for (const Recipe::Phase& phase : job.recipe.phases()) {
    if (phase.keeps_features && !job.kept) continue;
    if (options.freeze_epochs > 0 && options.verbose) {
      note(fmt::format("Training {} up to epoch {}",
                       phase.is_frozen ? "the head alone" : "all layers", phase.end));
    }
    fitting.initial_epoch = phase.first;
    fitting.epochs = phase.end;
    fitting.validation = job.validation(phase);
    // The steps of several passes would be numbered into those of the next phase.
    fitting.logs.folder = phase.passes_per_epoch == 1 ? folder.logs() : "";
    history = job.compiled_for(phase).fit(job.batches(phase), fitting);
  }
  job.model.set_trainable(true);
  // Where the heads alone were compiled, the model that is handed on is not yet.
  if (job.ends_on_features()) compile_classifier(job.model);
  const int last = first_of_last + static_cast<int>(history.size());
  if (last < *options.epochs && options.verbose) {
    note(fmt::format("Stopping after epoch {}: {} has not got better in {}", last,
                     monitor_of(options, job.data.heads), *options.patience));
  }
  if (!best || !*options.keep_best) return {last, history.back()};
  const auto [epoch, scores] = best->restore();
  if (options.verbose) note(fmt::format("Keeping epoch {}, which validates best", epoch));
  return {epoch, scores};
}

}  // namespace lockstep::recipes
