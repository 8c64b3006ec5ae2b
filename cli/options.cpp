#include "options.hpp"

#include <array>

#include "config_file.hpp"
#include "durations.hpp"
#include "hints.hpp"

namespace lockstep::cli {
namespace {

constexpr std::string_view strategy_names = "cpu, cpu:N, mpi, xla-cpu:N, gpu, tpu or auto";
constexpr int most_replicas = 1024;

template <class T>
CLI::Option* add_list(CLI::App& app, const std::string& name, std::vector<T>& values,
                      const std::string& help) {
  return app.add_option(name, values, help)->delimiter(',')->allow_extra_args(false);
}

/// Null for a name that is not one of an option with a setting of its own.
CLI::Option* find_option(CLI::App& app, const std::string& name) {
  return name == "config" || name == "help" ? nullptr : app.get_option_no_throw("--" + name);
}

void apply_config_file(CLI::App& app, const std::string& path) {
  for (const auto& [place, name, value] : read_config_file(path)) {
    CLI::Option* option = find_option(app, name);
    try {
      if (option == nullptr) throw CLI::ValidationError("there is no option --" + name);
      if (option->count() == 0) option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw CLI::ValidationError(place, error.what());
    }
  }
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

void require_one_validation(const TrainCommand& command) {
  if (std::string val = command.val;
      number_between(0.0, 1.0)(val).empty() && !std::filesystem::exists(command.val)) {
    throw UsageError("--val takes DATA.\n  For a share of the training data, use --val-split.");
  }
  if (command.val_split && !command.val.empty()) {
    throw UsageError("give --val or --val-split, not both.");
  }
  if (command.folds > 0 && (command.val_split || !command.val.empty())) {
    throw UsageError("--folds makes its own validation data: leave out --val and --val-split.");
  }
}

/// Whether an option of `train` is about where and when a run happens, and not about what it is.
bool is_about_running(std::string_view name) {
  constexpr std::array names = {"out",        "config",  "overwrite",       "threads",
                                "time-limit", "profile", "checkpoint-every"};
  return std::ranges::find(names, name) != names.end();
}

void add_try(const std::string& text, CLI::App& app, ScanCommand& command) {
  const std::size_t equals = text.find('=');
  if (equals == std::string::npos) {
    throw UsageError("--try takes OPTION=A,B,C, such as lr=0.01,0.001, but got \"" + text + "\".");
  }
  const std::string name = option_name(text.substr(0, equals));
  if (is_about_running(name)) {
    throw UsageError(fmt::format("--{} cannot be tried: all trials share it.", name));
  }
  if (command.tries.contains(name)) {
    throw UsageError(fmt::format("--try {} is given twice.\n  List all its values in one.", name));
  }
  if (const CLI::Option* fixed = find_option(app, name); fixed != nullptr && fixed->count() > 0) {
    throw UsageError(fmt::format("give --{0} or --try {0}, not both.", name));
  }
  command.tries.set(name, text.substr(equals + 1));
}

}  // namespace

const char* const data_help =
    "TFRecords (a file, a glob or a folder), a folder of images, a CSV file, or an IDX image file";

CLI::Validator one_of(const std::vector<std::string>& names) {
  return CLI::IsMember(names, [](std::string name) {
    std::ranges::replace(name, '_', '-');
    return CLI::ignore_case(CLI::ignore_space(name));
  });
}

std::string check_strategy(const std::string& name) {
  const std::string kind = name.substr(0, name.find(':'));
  const bool takes_count = kind == "cpu" || kind == "xla-cpu" || kind == "gpu" || kind == "tpu";
  if (!takes_count && name != "mpi" && name != "auto") {
    return fmt::format("there is no strategy \"{}\": use {}.", name, strategy_names);
  }
  // Which kinds of TPU there are is for its compiler to say.
  if (name == kind || name.starts_with("tpu:v")) return "";
  std::string count = name.substr(kind.size() + 1);
  if (number_between(1, most_replicas)(count).empty()) return "";
  return fmt::format("\"{}\" needs a number of replicas from 1 to {}, as in {}:8.", name,
                     most_replicas, kind);
}

void add_features(CLI::App& app, DataOptions& data) {
  app.add_option("DATA", data.path, data_help)->required();
  app.add_option("--image", data.image,
                 "The image's feature or column, if it is not found by itself");
  add_list(app, "--label", data.labels, "The label's feature or column");
  app.add_option("--id", data.id, "The id's feature or column");
  app.add_option("--raw-shape", data.raw_shape,
                 "The shape of images that are stored as bare pixels")
      ->type_name("HxW[xC]");
}

void add_data(CLI::App& app, DataOptions& data) {
  add_features(app, data);
  app.add_flag("--skip-bad-records", data.skip_bad_records,
               "Count the examples that cannot be read, and go on");
}

void add_augment(CLI::App& app, std::vector<std::string>& kinds) {
  add_list(app, "--augment", kinds, "Random changes, comma-separated [flip for photos]")
      ->transform(one_of(augmentation_names()));
}

void add_seed(CLI::App& app, std::uint64_t& seed, const std::string& help) {
  app.add_option("--seed", seed, help)
      ->transform(number_between<std::uint64_t>(0, UINT64_MAX))
      ->type_name("N")
      ->capture_default_str();
}

void add_running(CLI::App& app, RunningOptions& running) {
  app.add_option("--strategy", running.strategy, fmt::format("Where to run: {}", strategy_names))
      ->check(check_strategy)
      ->capture_default_str();
  add_count(app, "--threads", running.threads, 1, "Compute threads [one for each core]");
  app.add_option("--precision", running.precision, "What matrices are multiplied in, on XLA")
      ->transform(one_of({"f32", "bf16"}))
      ->capture_default_str();
}

void add_profile(CLI::App& app, RunningOptions& running) {
  app.add_flag("--profile", running.profile, "Print the time of each layer and op at the end");
}

std::function<void()> add_training(CLI::App& app, TrainCommand& command) {
  const auto config = std::make_shared<std::string>();
  app.add_option("--out", command.out, "The folder to save the run in (required)")
      ->type_name("RUN");
  app.add_option("--config", *config, "Options as lines of NAME = VALUE; the command line wins")
      ->type_name("FILE");

  app.option_defaults()->group("Data");
  add_data(app, command.data);
  app.get_option("--label")->description(
      "The label's feature or column; repeat it for several heads");
  app.add_option("--val", command.val, "Data to score after each epoch")->type_name("DATA");
  app.add_option("--val-split", command.val_split,
                 "The share of each class to set aside, in the place of --val")
      ->transform(number_between(0.001, 0.999))
      ->type_name("FRACTION");
  add_count(app, "--folds", command.folds, 2,
            "Score by k-fold cross-validation, in the place of --val");
  add_list(app, "--columns", command.columns, "A table's columns to learn from [all]")
      ->type_name("NAME");
  app.add_option("--size", command.size, "The size that images are brought to [from the data]")
      ->type_name("N|HxW");
  add_augment(app, command.augment);

  app.option_defaults()->group("Model");
  app.add_option("--model", command.model,
                 "The network [resnet18; small-cnn up to 64 pixels; mlp for a table]")
      ->transform(one_of(model_names()));
  app.add_option("--weights", command.weights,
                 "A repository on huggingface.co, a safetensors file, imagenet or none [imagenet]")
      ->type_name("NAME|FILE");
  app.add_option("--backbone", command.backbone, "The network inside delf [resnet50]")
      ->transform(one_of({"resnet18", "resnet50"}));
  app.add_option("--pool", command.pool, "How a backbone's last map is pooled [avg; gem for delf]")
      ->transform(one_of({"avg", "max", "gem"}));
  app.add_option("--head", command.head, "The classifier [dense; cosine for delf and arcface]")
      ->transform(one_of({"dense", "cosine"}));
  add_list(app, "--hidden", command.hidden, "The widths of mlp's layers, comma-separated [128]")
      ->transform(number_between(1, most_counted))
      ->type_name("N");
  app.add_option("--activation", command.activation, "What follows each of mlp's layers [relu]")
      ->transform(one_of({"relu", "elu", "selu", "gelu", "swish", "silu", "sigmoid", "tanh",
                          "softplus", "linear"}));

  app.option_defaults()->group("Training");
  add_count(app, "--batch", command.batch, 1,
            "Examples in a step, over all replicas [32; 128 from scratch on 20,000 or more]");
  add_count(app, "--epochs", command.epochs, 1, "Passes over the data [more for less data]");
  add_count(app, "--freeze-epochs", command.freeze_epochs, 0,
            "How many of the first epochs train the head alone [0]");
  app.add_option("--optimizer", command.optimizer, "The optimizer; sgd has a momentum of 0.9")
      ->transform(one_of({"adam", "adamw", "nadam", "rmsprop", "sgd"}))
      ->capture_default_str();
  app.add_option("--lr", command.lr, "The peak learning rate [by model and optimizer]")
      ->transform(number_between(0.0, 1e30))
      ->type_name("RATE");
  app.add_option("--loss", command.loss, "The loss [cross_entropy; arcface for delf]")
      ->transform(
          CLI::IsMember({"cross_entropy", "focal", "arcface", "sparse_categorical_crossentropy",
                         "categorical_crossentropy", "categorical_focal_crossentropy"},
                        CLI::ignore_case, CLI::ignore_underscore));
  app.add_option("--class-weight", command.class_weight,
                 "balanced makes rare classes count for more")
      ->transform(one_of({"none", "balanced"}))
      ->capture_default_str();
  add_seed(app, command.seed, "Keys the first weights, the order and all other chance");

  app.option_defaults()->group("Running");
  add_running(app, command.running);
  add_resuming(app, command);
  add_profile(app, command.running);
  return [&app, &command, config] {
    if (!config->empty()) apply_config_file(app, *config);
    require_one_validation(command);
  };
}

std::function<void()> add_scanning(CLI::App& app, ScanCommand& command) {
  const std::function<void()> complete = add_training(app, command.training);
  app.get_option("--out")
      ->description("The folder to keep the scan in (required)")
      ->type_name("DIR");
  app.get_option("--overwrite")->description("Start anew, in the place of a scan that is in DIR");
  app.get_option("--threads")
      ->description("Compute threads for each trial [its share of the cores]");
  app.remove_option(app.get_option("--profile"));
  const std::vector<CLI::Option*> of_training = app.get_options();

  app.option_defaults()->group("Trials");
  const auto tries = std::make_shared<std::vector<std::string>>();
  app.add_option("--try", *tries,
                 "An option and its values; or steps:FIRST:END:COUNT, uniform:LOW:HIGH or "
                 "log-uniform:LOW:HIGH. It may be repeated")
      ->required()
      ->allow_extra_args(false)
      ->type_name("OPTION=A,B,C");
  app.add_option("--metric", command.metric,
                 "What ranks the trials [val_accuracy; val_loss for several heads]");
  add_count(app, "--trials", command.trials, 1, "Try so many points, at random [the whole grid]");
  app.add_option("--fraction", command.fraction, "Try this share of the grid, at random")
      ->transform(number_between(1e-9, 1.0))
      ->type_name("FRACTION");
  app.add_flag("--halving", command.halving, "Stop two trials in three early, round after round");
  add_count(app, "--parallel", command.parallel, 1, "Trials to run side by side [1]");
  return [&app, &command, complete, of_training, tries] {
    for (const std::string& text : *tries) add_try(text, app, command);
    complete();
    for (const CLI::Option* option : of_training) {
      const std::string name = option->get_single_name();
      // As with a run, the data may move, and a restart may take another strategy.
      const bool may_change = name == "DATA" || name == "val" || name == "strategy";
      if (option->count() == 0 || may_change || is_about_running(name)) continue;
      command.given.set("--" + name, CLI::detail::join(option->results()));
    }
  };
}

TrainCommand with_options(TrainCommand command, const Named<std::string>& options) {
  CLI::App app;
  add_training(app, command);
  for (auto [name, value] : options) {
    CLI::Option* option = find_option(app, name);
    if (option == nullptr) {
      const std::string ours = option_for(name);
      throw UsageError(fmt::format("--try {0}: train has no option --{0}.\n  {1}", name,
                                   ours.empty() ? "`lockstep train --help` lists them."
                                                : "In its place, use " + ours + "."));
    }
    if (option->get_delimiter() == ',') std::ranges::replace(value, '+', ',');
    try {
      option->add_result(value)->run_callback();
    } catch (const CLI::ParseError& error) {
      throw UsageError(fmt::format("--try {}={}: {}", name, options[name], error.what()));
    }
  }
  require_one_validation(command);
  return command;
}

}  // namespace lockstep::cli
