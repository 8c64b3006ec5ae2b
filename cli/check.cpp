#include <fmt/core.h>

#include "job.hpp"
#include "output.hpp"

namespace lockstep::cli {

void run(const CheckCommand& command) {
  const Strategy target = make_strategy(command.training.running);
  const Job job(command.training, TrainingData::open(command.training), Job::Weights::random);
  const Recipe& recipe = job.recipe;
  // The step with all layers training needs the most, unless there is none.
  if (recipe.freeze_epochs == recipe.epochs) job.model.layer(backbone_name).set_trainable(false);
  job.compile(recipe.epochs);
  const std::string input =
      recipe.is_table ? fmt::format("{} columns", job.data.columns.size())
                      : fmt::format("{}x{}", recipe.format.size.height, recipe.format.size.width);
  note(fmt::format("Compiling the step of {} at {}, for a batch of {} on {}",
                   recipe.architecture->name, input, std::min(recipe.batch, job.batches.examples()),
                   target.name()));

  const Footprint footprint = job.model.check(job.batches, target);
  const auto megabytes = [](std::int64_t size) { return static_cast<double>(size) / (1 << 20); };
  Scores results = {{"replicas", target.replicas()},
                    {"memory_per_device_mb", megabytes(footprint.bytes_per_device)}};
  if (footprint.capacity_bytes > 0) results.set("capacity_mb", megabytes(footprint.capacity_bytes));
  results.set("collectives", static_cast<double>(footprint.collectives));
  results.set("collective_mb", megabytes(footprint.collective_bytes));
  print_results(results, command.json);
  if (!footprint.fits()) throw Error("the step does not fit.\n  Use a smaller --batch or --size.");
  note(footprint.capacity_bytes > 0 ? "It fits."
                                    : "The devices do not say how much memory they have.");
}

}  // namespace lockstep::cli
