// Parses the command line, and turns errors into messages and exit statuses.
#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cstdio>
#include <iostream>

#include "commands.hpp"
#include "config_file.hpp"
#include "durations.hpp"
#include "lockstep/training.hpp"

namespace lockstep::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;
constexpr int resumable = 75;

const char* const data_help =
    "TFRecords (a file, a glob or a folder), a folder of images, a CSV file, or an IDX image file";

/// Takes decimal numbers alone. By itself CLI11 reads 010 as 8, and lets NaN and overflow pass.
template <class T>
CLI::Validator number_between(T least, T most) {
  const auto normalize = [=](std::string& text) -> std::string {
    T value{};
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size() ||
        !(value >= least && value <= most)) {
      return fmt::format("expected a {}number from {} to {}, but got \"{}\".",
                         std::is_integral_v<T> ? "whole " : "", least, most, text);
    }
    text = fmt::format("{}", value);
    return {};
  };
  return {normalize, ""};
}

template <class T>
CLI::Option* add_count(CLI::App& app, const std::string& name, T& value, int least,
                       const std::string& help) {
  return app.add_option(name, value, help)
      ->transform(number_between(least, 1000000))
      ->type_name("N");
}

void add_features(CLI::App& app, DataOptions& data) {
  app.add_option("DATA", data.path, data_help)->required();
  app.add_option("--image", data.image,
                 "The image's feature or column, if it is not found by itself");
  app.add_option("--label", data.labels, "The label's, likewise; repeat it for several heads")
      ->delimiter(',')
      ->allow_extra_args(false);
  app.add_option("--id", data.id, "The id's, likewise");
  app.add_option("--raw-shape", data.raw_shape,
                 "The shape of images that are stored as bare pixels")
      ->type_name("HxW[xC]");
}

void add_data(CLI::App& app, DataOptions& data) {
  add_features(app, data);
  app.add_flag("--skip-bad-records", data.skip_bad_records, "Count them and go on");
}

void add_augment(CLI::App& app, std::vector<std::string>& kinds) {
  app.add_option("--augment", kinds, "Random changes, comma-separated [flip for photos]")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(augmentation_names(), [](std::string kind) {
        std::ranges::replace(kind, '_', '-');
        return CLI::ignore_case(CLI::ignore_space(kind));
      }));
}

void add_seed(CLI::App& app, std::uint64_t& seed, const std::string& help) {
  app.add_option("--seed", seed, help)
      ->transform(number_between<std::uint64_t>(0, UINT64_MAX))
      ->capture_default_str();
}

void add_running(CLI::App& app, RunningOptions& running) {
  app.add_option("--strategy", running.strategy,
                 "Where to run: cpu, cpu:N, mpi, xla-cpu:N, gpu, tpu or auto")
      ->capture_default_str();
  add_count(app, "--threads", running.threads, 1, "Compute threads [one for each core]");
  app.add_option("--precision", running.precision, "What matrices are multiplied in, on XLA")
      ->transform(CLI::IsMember({"f32", "bf16"}, CLI::ignore_case))
      ->capture_default_str();
}

void add_inference(CLI::App& app, InferenceOptions& options) {
  app.add_option("RUN", options.run, "A folder that train wrote")->required();
  add_data(app, options.data);
  add_count(app, "--batch", options.batch, 1, "Images in a step")->capture_default_str();
  add_running(app, options.running);
}

void apply_config_file(CLI::App& app, const std::string& path) {
  for (const auto& [place, name, value] : read_config_file(path)) {
    CLI::Option* option =
        name == "config" || name == "help" ? nullptr : app.get_option_no_throw("--" + name);
    try {
      if (option == nullptr) throw CLI::ValidationError("there is no option --" + name);
      if (option->count() == 0) option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError(place, error.what());
    }
  }
}

/// An empty value is mostly a shell variable that was not set. It must not pass for the default.
void refuse_empty_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    option->check(
        [](const std::string& text) { return text.empty() ? "the value is empty." : ""; });
  }
}

void add_profile(CLI::App& app, RunningOptions& running) {
  app.add_flag("--profile", running.profile, "Print the time of each layer and op at the end");
}

std::chrono::duration<double> as_time(const std::string& option, const std::string& text) {
  if (const auto time = parse_duration(text)) return *time;
  throw CLI::ValidationError(option,
                             "expected a time such as 90s or 2h50m, but got \"" + text + "\".");
}

void add_resuming(CLI::App& app, TrainCommand& command) {
  const auto set_interval = [&command](std::string text) {
    const bool in_steps = number_between<std::int64_t>(1, INT64_MAX)(text).empty();
    command.checkpoint_steps = in_steps ? std::stoll(text) : 0;
    command.checkpoint_time =
        in_steps ? std::chrono::seconds(0) : as_time("--checkpoint-every", text);
  };
  const auto set_limit = [&command](const std::string& text) {
    command.time_limit = as_time("--time-limit", text);
  };
  app.add_option_function<std::string>("--checkpoint-every", set_interval,
                                       "How often to save all that a kill would lose [5m]")
      ->type_name("STEPS|TIME");
  app.add_option_function<std::string>("--time-limit", set_limit,
                                       "Save and exit with status 75 before this, such as 2h50m")
      ->type_name("TIME");
  app.add_flag("--overwrite", command.overwrite,
               "Start anew, in the place of a run that is in RUN");
}

/// The options of `train`. Returns what completes them, once they have been parsed.
std::function<void()> add_training(CLI::App& app, TrainCommand& command) {
  const auto config = std::make_shared<std::string>();
  add_data(app, command.data);
  app.add_option("--out", command.out, "The folder to save the run in")->type_name("RUN");
  app.add_option("--val", command.val, "Data to score after each epoch")->type_name("DATA");
  app.add_option("--val-split", command.val_split,
                 "Or the share of each class to set aside for that")
      ->transform(number_between(0.001, 0.999))
      ->type_name("FRACTION");
  app.add_option("--size", command.size, "The size that images are brought to [from the data]")
      ->type_name("N|HxW");
  add_augment(app, command.augment);
  app.add_option("--model", command.model, "The network [resnet18; small-cnn up to 64 pixels]")
      ->transform(CLI::IsMember(model_names(), CLI::ignore_case));
  app.add_option("--weights", command.weights,
                 "A repository on huggingface.co, a safetensors file, or none [ImageNet's]");
  app.add_option("--pool", command.pool, "How a backbone's last feature map is pooled [avg]")
      ->transform(CLI::IsMember({"avg", "max", "gem"}, CLI::ignore_case));
  add_count(app, "--batch", command.batch, 1, "Images in a step, over all replicas [32 or 128]");
  add_count(app, "--epochs", command.epochs, 1, "Passes over the data [more for less data]");
  add_count(app, "--freeze-epochs", command.freeze_epochs, 0,
            "How many of the first epochs train the head alone [0]");
  app.add_option("--optimizer", command.optimizer, "The optimizer; sgd has a momentum of 0.9")
      ->transform(CLI::IsMember({"adam", "adamw", "nadam", "rmsprop", "sgd"}, CLI::ignore_case))
      ->capture_default_str();
  app.add_option("--lr", command.lr, "The peak learning rate [by model and optimizer]")
      ->transform(number_between(0.0, 1e30));
  app.add_option("--loss", command.loss, "The loss")
      ->transform(CLI::IsMember({"cross_entropy", "focal", "sparse_categorical_crossentropy",
                                 "categorical_crossentropy", "categorical_focal_crossentropy"},
                                CLI::ignore_case, CLI::ignore_underscore))
      ->capture_default_str();
  app.add_option("--class-weight", command.class_weight,
                 "balanced makes rare classes count for more")
      ->transform(CLI::IsMember({"none", "balanced"}, CLI::ignore_case))
      ->capture_default_str();
  add_seed(app, command.seed, "Keys the first weights, the order and all other chance");
  add_running(app, command.running);
  add_resuming(app, command);
  add_profile(app, command.running);
  app.add_option("--config", *config, "Options as lines of NAME = VALUE; the command line wins")
      ->type_name("FILE");
  return [&app, &command, config] {
    if (!config->empty()) apply_config_file(app, *config);
    if (command.val_split && !command.val.empty()) {
      throw UsageError("give --val or --val-split, not both.");
    }
  };
}

void add_train(CLI::App& parent) {
  static TrainCommand command;
  CLI::App& app = *parent.add_subcommand("train", "Train an image classifier");
  app.callback([complete = add_training(app, command)] {
    complete();
    if (command.out.empty()) throw CLI::RequiredError("--out");
    run(command);
  });
}

void add_check(CLI::App& parent) {
  static CheckCommand command;
  static std::string target;
  CLI::App& app = *parent.add_subcommand("check", "Compile train's step, and tell whether it fits");
  app.add_option("--target", target, "A strategy, or a TPU such as tpu:v5e-8 [--strategy]");
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([complete = add_training(app, command.training)] {
    complete();
    if (!target.empty()) command.training.running.strategy = target;
    run(command);
  });
}

void add_evaluate(CLI::App& parent) {
  static EvaluateCommand command;
  CLI::App& app = *parent.add_subcommand("evaluate", "Score a run on labelled images");
  add_inference(app, command);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_predict(CLI::App& parent) {
  static PredictCommand command;
  CLI::App& app = *parent.add_subcommand("predict", "Write a run's labels for images as CSV");
  add_inference(app, command);
  app.add_option("--out", command.out, "The CSV file to write")->required()->type_name("FILE");
  app.add_flag("--probabilities", command.probabilities, "Add a column for each class");
  app.add_option("--flips", command.flips, "Mirror images to average over as well")
      ->transform(CLI::IsMember({"none", "left-right", "all"}, CLI::ignore_case))
      ->capture_default_str();
  app.add_option("--with", command.with, "Another run to average with; it may be repeated")
      ->allow_extra_args(false)
      ->type_name("RUN");
  app.callback([] { run(command); });
}

void add_bench(CLI::App& parent) {
  static BenchCommand command;
  CLI::App& app = *parent.add_subcommand("bench", "Time training steps on random images");
  app.add_option("--model", command.model, "The network")
      ->transform(CLI::IsMember(model_names(), CLI::ignore_case))
      ->capture_default_str();
  app.add_option("--size", command.size, "The images' size")
      ->type_name("N|HxW")
      ->capture_default_str();
  add_count(app, "--batch", command.batch, 1, "Images in a step")->capture_default_str();
  add_count(app, "--steps", command.steps, 1, "Steps to time, after the first")
      ->capture_default_str();
  add_running(app, command.running);
  add_profile(app, command.running);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_inspect(CLI::App& parent) {
  static InspectCommand command;
  CLI::App& app = *parent.add_subcommand("inspect", "Show features, shapes, counts and classes");
  add_data(app, command.data);
  app.add_option("--preview", command.preview, "Write a sheet of images as train would see them")
      ->type_name("FILE.png|jpg");
  app.add_option("--size", command.size, "Their size, as for train")->type_name("N|HxW");
  add_augment(app, command.augment);
  add_seed(app, command.seed, "Keys the choice and the changes");
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_verify(CLI::App& parent) {
  static VerifyCommand command;
  CLI::App& app =
      *parent.add_subcommand("verify", "Read and decode everything, and list what is bad");
  add_features(app, command.data);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_pack(CLI::App& parent) {
  static PackCommand command;
  CLI::App& app = *parent.add_subcommand("pack", "Write TFRecord shards");
  add_data(app, command.data);
  app.add_option("--out", command.out, "The folder to write them in")->required()->type_name("DIR");
  add_count(app, "--shards", command.shards, 1, "How many [one for each 2,048 records]");
  app.add_option("--size", command.size, "Resize and crop the images [keep the files as they are]")
      ->type_name("N|HxW");
  app.add_option("--keep", command.keep, "A further feature or column to store; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME");
  add_seed(app, command.seed, "Keys the order of labelled records");
  app.add_flag("--overwrite", command.overwrite, "Replace shards that are already in DIR");
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_data_commands(CLI::App& parent) {
  CLI::App& app = *parent.add_subcommand("data", "Inspect, verify or pack a dataset");
  app.require_subcommand(1);
  add_inspect(app);
  add_verify(app);
  add_pack(app);
  for (CLI::App* command : app.get_subcommands({})) refuse_empty_values(*command);
}

void add_export(CLI::App& parent) {
  static ExportCommand command;
  CLI::App& app = *parent.add_subcommand("export", "Write a run's model for other programs");
  app.add_option("RUN", command.run, "A folder that train wrote")->required();
  app.add_option("--format", command.format, "The format")
      ->required()
      ->transform(CLI::IsMember({"stablehlo", "timm"}, CLI::ignore_case));
  app.add_option("--out", command.out, "The file to write")->required()->type_name("FILE");
  add_count(app, "--batch", command.batch, 1, "The images that a StableHLO program takes")
      ->capture_default_str();
  app.callback([] { run(command); });
}

void add_devices(CLI::App& parent) {
  parent.add_subcommand("devices", "List what each strategy finds here")->callback([] {
    run(DevicesCommand{});
  });
}

int report(std::string_view message, int status) {
  // In one piece, so that the lines of several ranks do not run into one another.
  std::cerr << fmt::format("lockstep: {}\n", message);
  return status;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Trains, scores and applies image classifiers.", "lockstep");
  app.set_version_flag("--version", "lockstep " LOCKSTEP_VERSION);
  app.require_subcommand(0, 1);
  add_train(app);
  add_evaluate(app);
  add_predict(app);
  add_check(app);
  add_data_commands(app);
  add_export(app);
  add_bench(app);
  add_devices(app);
  for (CLI::App* command : app.get_subcommands({})) refuse_empty_values(*command);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    return report(std::string(error.what()) + "\n  Add --help to see the usage.", wrong_usage);
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return wrong_usage;
  }
  return std::fflush(stdout) == 0 ? 0 : report("cannot write to standard output.", failed);
}

}  // namespace
}  // namespace lockstep::cli

int main(int argc, char** argv) {
  namespace cli = lockstep::cli;
  try {
    return cli::dispatch(argc, argv);
  } catch (const cli::UsageError& error) {
    return cli::report(error.what(), cli::wrong_usage);
  } catch (const lockstep::Suspended& suspended) {
    return cli::report(suspended.message(), cli::resumable);
  } catch (const lockstep::Error& error) {
    // Without the source line: it would be this tool's, and not the user's.
    return cli::report(error.message(), cli::failed);
  } catch (const std::bad_alloc&) {
    return cli::report("out of memory.\n  Use a smaller --batch or --size.", cli::failed);
  } catch (const std::exception& error) {
    return cli::report(error.what(), cli::failed);
  }
}
