#include "recipes/settle_task.hpp"

#include <fmt/format.h>

#include "core/fail.hpp"
#include "recipes/augmentation.hpp"
#include "recipes/options.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

void require_among(const char* option, const std::string& value, const Items& choices, Task task) {
  if (std::ranges::count(choices, value) > 0) return;
  fail(ErrorKind::usage, "{} is not for {}.", OptionName(option, value),
       OptionName("task", name_of(task)), Hint("Use one of {}.", fmt::join(choices, ", ")));
}

}  // namespace

void settle_task(Options& options, const TrainingData& data) {
  const Task task = data.schema.task;
  if (task == Task::multi_label && options.loss == "cross_entropy") options.loss.reset();
  if (task == Task::multi_label && options.loss == "focal")
    options.loss = "binary_focal_crossentropy";
  if (options.loss) require_among("loss", *options.loss, loss_names(task), task);
  for (const std::string& metric : options.metric)
    require_among("metric", metric, metric_names(task), task);
  if (!options.head_weights.empty() && (options.head_weights.size() != data.heads.size() ||
                                        std::ranges::max(options.head_weights) == 0)) {
    fail(ErrorKind::usage, "{} needs a weight for each of {}, and one above 0.",
         OptionName("head_weights"), quoted_list(data.heads.names()));
  }
  if (!data.schema.beside.empty() && Augmentation(options.augment).mixer()) {
    fail(ErrorKind::usage, "mixup and cutmix cannot go with {} beside the images.",
         OptionName("columns"));
  }
  if (task == Task::classify) return;
  if (task == Task::regress && std::ranges::count(options.metric, "quadratic_kappa") > 0 &&
      data.grades.empty()) {
    fail(ErrorKind::usage, "{} needs one target of grades, such as 0 to 4.",
         OptionName("metric", "quadratic_kappa"));
  }
  options.data.label = data.schema.targets;
  fill_unset(options, {.loss = loss_names(task)[0]});
  if (options.head) require_among("head", *options.head, {"dense"}, task);
  if (options.class_weight) require_among("class_weight", *options.class_weight, {"none"}, task);
  if (task == Task::regress && options.label_smoothing > 0) {
    fail(ErrorKind::usage, "{} is not for {}.", OptionName("label_smoothing"),
         OptionName("task", name_of(task)));
  }
}

}  // namespace lockstep::recipes
