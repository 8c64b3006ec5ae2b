#include "recipes/scan_metric.hpp"

#include <fmt/format.h>

#include "recipes/option_binding.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/recipe.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

/// A metric's other spellings are taken as the option `metric` takes them.
std::optional<std::string> respelled(const std::optional<std::string>& asked) {
  if (!asked) return asked;
  const std::string prefix = asked->starts_with("val_") ? "val_" : "";
  try {
    return prefix + parse_choice(find_option("metric"), asked->substr(prefix.size()));
  } catch (const Error&) {
    return asked;
  }
}

}  // namespace

Options with_metric(Options options, const std::optional<std::string>& given) {
  const std::optional<std::string> asked = respelled(given);
  if (!asked) return options;
  const OptionRow& row = find_option("metric");
  const Task task = task_in(options);
  const bool has_heads = task == Task::classify && options.data.label.size() > 1;
  for (const std::string& name : row.choices) {
    const bool is_of_all = asked == name || asked == "val_" + name;
    if (!is_of_all && !(has_heads && asked->ends_with("_" + name))) continue;
    const bool is_reported =
        std::ranges::count(usual_metric_names(task), name) > 0 && !(has_heads && is_of_all);
    if (is_reported || std::ranges::count(options.metric, name) > 0) continue;
    options.metric.insert(options.metric.begin(), name);
  }
  return options;
}

std::string choose_metric(const std::optional<std::string>& given, const Heads& heads,
                          const Options& options) {
  const std::optional<std::string> asked = respelled(given);
  if (!asked) return monitor_of(options, heads);
  const Task task = task_in(options);
  const Items usual = usual_metric_names(task);
  // Each score, and whether release 0.1 had it.
  Named<bool> scores = {{"loss", true}};
  for (const std::string& head : heads.names()) {
    const std::string prefix = heads.size() == 1 ? "" : head + "_";
    scores.set(prefix + "loss", true);
    for (const std::string& name : options.metric) scores.set(prefix + name, false);
    for (const std::string& name : usual) scores.set(prefix + name, task == Task::classify);
  }
  for (const std::string& name : options.metric) {
    if (!scores.contains(name)) scores.set(name, false);
  }
  for (const auto& [score, is_old] : scores) {
    if (asked != score && asked != "val_" + score) continue;
    // There, a name without the prefix was that of the training score.
    if (asked != score || !is_old || cross_validates(options)) return "val_" + score;
    if (options.verbose)
      note(fmt::format("Ranking by the training {0}. For the validation's, give val_{0}", score));
    return score;
  }
  fail(ErrorKind::usage, "{}: there is no score \"{}\".", OptionName("metric"), *asked,
       Hint("Use one of val_{}, or a metric such as {}.", fmt::join(scores.names(), ", val_"),
            metric_names(task).back()));
}

}  // namespace lockstep::recipes
