// The commands that take the recipe's options: train, scan and check.
#include <csignal>
#include <iostream>

#include "commands.hpp"
#include "options.hpp"
#include "output.hpp"
#include "ranges.hpp"

namespace lockstep::cli {
namespace {

/// Reads the config file, and runs work that a signal or the time limit may suspend.
void run_resumable(CLI::App& app, recipes::Options& options, const std::function<void()>& work) {
  apply_config(app);
  if (!options.out) throw CLI::RequiredError("--out");
  options.suspend_on_signal = true;
  // Whoever reads the progress may go away, and the work must not.
  std::signal(SIGPIPE, SIG_IGN);
  try {
    work();
  } catch (const Suspended& suspended) {
    throw Suspended(suspended.problem(),
                    {.hint = fmt::format("Run the same command again{} to go on.",
                                         options.overwrite ? ", without --overwrite," : "")});
  }
}

/// A flag that is both fixed and tried is a slip. A config file's value merely gives way.
void refuse_fixed(const CLI::App& app, const tune::Space& space) {
  for (const std::string& name : space.names()) {
    const CLI::Option* fixed = app.get_option_no_throw(as_flag(name));
    if (fixed == nullptr || fixed->empty() || name == "out") continue;
    throw Error(ErrorKind::usage,
                fmt::format("give {} or --try {}, not both.", as_flag(name), name));
  }
}

void print_footprint(const Footprint& footprint, const Strategy& target, bool json) {
  const auto megabytes = [](std::int64_t size) { return static_cast<double>(size) / (1 << 20); };
  Scores results = {{"replicas", target.replicas()},
                    {"memory_per_device_mb", megabytes(footprint.bytes_per_device)}};
  if (footprint.capacity_bytes > 0) results.set("capacity_mb", megabytes(footprint.capacity_bytes));
  results.set("collectives", static_cast<double>(footprint.collectives));
  results.set("collective_mb", megabytes(footprint.collective_bytes));
  print_results(results, json);
  if (!footprint.fits()) return;
  note(footprint.capacity_bytes > 0 ? "It fits."
                                    : "The devices do not say how much memory they have.");
}

}  // namespace

void add_train(CLI::App& parent) {
  static std::string data;
  static recipes::Options options;
  CLI::App& app =
      *parent.add_subcommand("train", "Learn classes, tags or quantities from images or a table");
  add_data(app, data, options);
  add_training(app, options);
  app.callback([&app] {
    run_resumable(app, options, [] {
      const recipes::Run run = recipes::train(data, options);
      const Strategy strategy = run.model().strategy();
      if (!strategy.is_chief()) return;
      if (options.running.profile) print_profile(strategy);
      print_results(run.scores(), false);
    });
  });
}

void add_scan(CLI::App& parent) {
  static std::string data;
  static recipes::Options options;
  static recipes::ScanOptions scanning;
  static std::vector<std::string> tries;
  CLI::App& app =
      *parent.add_subcommand("scan", "Try values of train's options, and keep the best");
  add_data(app, data, options);
  add_training(app, options);
  app.get_option("--out")
      ->description("The folder to keep the scan in (required)")
      ->type_name("DIR");
  app.get_option("--overwrite")->description("Start anew, in the place of a scan that is in DIR");
  app.get_option("--threads")
      ->description("Compute threads for each trial [its share of the cores]");
  app.remove_option(app.get_option("--profile"));
  app.remove_option(app.get_option("--metric"));

  app.option_defaults()->group("Trials");
  app.add_option("--try", tries,
                 "An option and its values; or steps:FIRST:END:COUNT, uniform:LOW:HIGH or "
                 "log-uniform:LOW:HIGH. It may be repeated")
      ->required()
      ->allow_extra_args(false)
      ->type_name("OPTION=A,B,C");
  const auto set_metrics = [](const std::vector<std::string>& names) {
    scanning.metric = names[0];
    recipes::set_option(options, "metric", {names.begin() + 1, names.end()});
  };
  app.add_option_function<std::vector<std::string>>(
         "--metric", set_metrics,
         "The score that ranks the trials, such as val_auc, and then further metrics [as for "
         "--keep-best]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("NAME");
  add_count(app, "--trials", scanning.trials, "Try so many points, at random [the whole grid]");
  app.add_option("--fraction", scanning.fraction, "Try this share of the grid, at random")
      ->transform(number_between(1e-9, 1.0))
      ->type_name("FRACTION");
  app.add_flag("--halving", scanning.halving, "Stop two trials in three early, round after round");
  add_count(app, "--parallel", scanning.parallel, "Trials to run side by side [1]");
  app.callback([&app] {
    const tune::Space space = parse_space(tries);
    refuse_fixed(app, space);
    run_resumable(app, options,
                  [&] { std::cout << recipes::scan(data, space, options, scanning); });
  });
}

void add_check(CLI::App& parent) {
  static std::string data;
  static recipes::Options options;
  static recipes::Options of_target;
  static bool json = false;
  CLI::App& app = *parent.add_subcommand("check", "Compile train's step, and tell whether it fits");
  add_data(app, data, options);
  add_option(
      app, of_target, "strategy",
      {"--target", "A strategy, or absent devices such as gpu:h100-8 or tpu:v5e-8", "--strategy"});
  add_json(app, json);
  add_training(app, options);
  app.get_option("--out")->description("Ignored, so that train's own line can be checked");
  app.callback([&app] {
    apply_config(app);
    if (of_target.running.strategy) options.running.strategy = of_target.running.strategy;
    const Strategy target = recipes::make_strategy(options.running);
    const Footprint footprint = recipes::check(data, target, options);
    if (target.is_chief()) print_footprint(footprint, target, json);
    if (footprint.fits()) return;
    throw Error(ErrorKind::out_of_memory, "the step does not fit.",
                {.hint = "Use a smaller --batch or --size."});
  });
}

}  // namespace lockstep::cli
