// Times the steps of `fit`, on the model, loss and metrics that `train` uses, with random pixels.
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <fstream>
#include <sstream>

#include "commands.hpp"
#include "options.hpp"
#include "output.hpp"
#include "peak_memory.hpp"

namespace lockstep::cli {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::int64_t classes = 104;

data::Dataset random_images(const Extent& size, std::int64_t count) {
  return data::arrays({{"label", Array(i32, {count})}}).map([size](const Arrays&, Random& random) {
    Array pixels(u8, {size.height, size.width, 3});
    std::uint64_t bits = 0;
    int left = 0;
    for (std::uint8_t& value : pixels.mutable_values<std::uint8_t>()) {
      bits = left++ % 8 == 0 ? random.bits() : bits >> 8;
      value = static_cast<std::uint8_t>(bits);
    }
    const auto label = static_cast<std::int32_t>(random.below(classes));
    return Arrays{{"image", pixels}, {"label", Array::scalar(label)}};
  });
}

/// With the time that loading the program took. The system counts it in hundredths of a second.
Clock::time_point start_of_process() {
  std::string status;
  std::getline(std::ifstream("/proc/self/stat"), status);
  std::istringstream fields(status.substr(status.rfind(')') + 1));
  std::string skipped;
  for (int i = 0; i < 19; ++i) fields >> skipped;
  double ticks = 0;
  timespec now{};
  if (!(fields >> ticks) || clock_gettime(CLOCK_BOOTTIME, &now) != 0) return Clock::now();
  const std::chrono::duration<double> age(static_cast<double>(now.tv_sec) +
                                          1e-9 * static_cast<double>(now.tv_nsec) -
                                          ticks / static_cast<double>(sysconf(_SC_CLK_TCK)));
  return Clock::now() - std::chrono::duration_cast<Clock::duration>(age);
}

void time_steps(const recipes::Options& options, int steps, bool json) {
  Clock::time_point last = start_of_process();
  const std::int64_t batch = *options.batch;
  const Scope scope = recipes::make_strategy(options.running).scope();
  const Model model = recipes::make_classifier(*options.model, *options.size, classes);

  std::vector<double> seconds;
  const Callback stopwatch{.after_step = [&](const FitProgress&) {
    const Clock::time_point before = std::exchange(last, Clock::now());
    seconds.push_back(std::chrono::duration<double>(last - before).count());
  }};
  model.fit(random_images(*options.size, batch * (steps + 1)).batch(batch),
            {.callbacks = {stopwatch}, .verbose = false});

  if (!scope.strategy().is_chief()) return;
  if (options.running.profile) print_profile(scope.strategy());
  std::sort(seconds.begin() + 1, seconds.end());
  const double median = (seconds[(steps + 1) / 2] + seconds[steps / 2 + 1]) / 2;
  print_results(
      {{"step_ms", 1000 * median}, {"first_step_s", seconds[0]}, {"peak_rss_mb", peak_rss_mb()}},
      json);
}

}  // namespace

void add_bench(CLI::App& parent) {
  static recipes::Options options{.size = 224, .model = "resnet18", .batch = 32};
  static int steps = 5;
  static bool json = false;
  CLI::App& app = *parent.add_subcommand("bench", "Time training steps on random images");
  add_option(app, options, "model", {.when_unset = "resnet18"});
  add_option(app, options, "size", {.help = "The images' size", .when_unset = "224"});
  add_option(app, options, "batch", {.help = "Images in a step", .when_unset = "32"});
  add_count(app, "--steps", steps, "Steps to time, after the first")->capture_default_str();
  add_running(app, options);
  add_option(app, options, "profile");
  add_json(app, json);
  app.callback([] { time_steps(options, steps, json); });
}

}  // namespace lockstep::cli
