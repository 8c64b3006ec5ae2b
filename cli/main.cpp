// Parses the command line, and turns errors into messages and exit statuses.
#include <fmt/core.h>

#include <algorithm>
#include <cstdio>
#include <iostream>

#include "help.hpp"
#include "hints.hpp"
#include "lockstep/logging.hpp"
#include "lockstep/training.hpp"
#include "options.hpp"

namespace lockstep::cli {
namespace {

constexpr int failed = 1;
constexpr int wrong_usage = 2;
constexpr int resumable = 75;

void add_inference(CLI::App& app, InferenceOptions& options) {
  app.add_option("RUN", options.run, "A folder that train wrote")->required();
  add_data(app, options.data);
  add_count(app, "--batch", options.batch, 1, "Examples in a step")->capture_default_str();
  add_running(app, options.running);
}

/// An empty value is mostly a shell variable that was not set. It must not pass for the default.
void refuse_empty_values(CLI::App& command) {
  for (CLI::Option* option : command.get_options()) {
    option->check(
        [](const std::string& text) { return text.empty() ? "the value is empty." : ""; });
  }
}

void add_train(CLI::App& parent) {
  static TrainCommand command;
  CLI::App& app =
      *parent.add_subcommand("train", "Train a classifier of images or of a table's rows");
  app.callback([complete = add_training(app, command)] {
    complete();
    if (command.out.empty()) throw CLI::RequiredError("--out");
    run(command);
  });
}

void add_scan(CLI::App& parent) {
  static ScanCommand command;
  CLI::App& app =
      *parent.add_subcommand("scan", "Try values of train's options, and keep the best");
  app.callback([complete = add_scanning(app, command)] {
    complete();
    if (command.training.out.empty()) throw CLI::RequiredError("--out");
    run(command);
  });
}

void add_check(CLI::App& parent) {
  static CheckCommand command;
  static std::string target;
  CLI::App& app = *parent.add_subcommand("check", "Compile train's step, and tell whether it fits");
  app.add_option("--target", target, "A strategy, or a TPU such as tpu:v5e-8 [--strategy]")
      ->check(check_strategy);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([complete = add_training(app, command.training)] {
    complete();
    if (!target.empty()) command.training.running.strategy = target;
    run(command);
  });
  app.get_option("--out")->description("Ignored, so that train's own line can be checked");
}

void add_evaluate(CLI::App& parent) {
  static EvaluateCommand command;
  CLI::App& app = *parent.add_subcommand("evaluate", "Score a run on labelled data");
  add_inference(app, command);
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_predict(CLI::App& parent) {
  static PredictCommand command;
  CLI::App& app = *parent.add_subcommand("predict", "Give a run's labels for some data");
  add_inference(app, command);
  app.get_option("--label")->description("A column of labels, to be passed over");
  app.add_option("--out", command.out, "The CSV file to write [print the rows]")->type_name("FILE");
  app.add_flag("--probabilities", command.probabilities, "Add a column for each class");
  app.add_option("--flips", command.flips, "Mirror images to average over as well")
      ->transform(one_of({"none", "left-right", "all"}))
      ->capture_default_str();
  app.add_option("--with", command.with, "Another run to average with; it may be repeated")
      ->allow_extra_args(false)
      ->type_name("RUN");
  app.callback([] { run(command); });
}

void add_retrieve(CLI::App& parent) {
  static RetrieveCommand command;
  CLI::App& app = *parent.add_subcommand("retrieve", "Rank an index's images for each query");
  add_inference(app, command);
  app.remove_option(app.get_option("DATA"));
  app.get_option("--label")->description("The label's feature or column, to score by");
  app.add_option("--queries", command.queries,
                 std::string("The images to search for: ") + data_help)
      ->required()
      ->type_name("DATA");
  app.add_option("--index", command.index,
                 "The images to search among, or a file from --save-index")
      ->required()
      ->type_name("DATA");
  add_count(app, "--top", command.top, 1, "Matches for each query")->capture_default_str();
  CLI::Option* rerank =
      app.add_flag("--rerank", command.rerank, "Favour matches whose local features fit a warp");
  add_count(app, "--shortlist", command.shortlist, 1, "Matches that --rerank checks for each query")
      ->capture_default_str()
      ->needs(rerank);
  app.add_option("--out", command.out, "A CSV file for the matches [print them]")
      ->type_name("FILE");
  app.add_option("--save-index", command.save_index, "Keep the index's descriptors")
      ->type_name("FILE.safetensors");
  app.add_option("--picture", command.picture, "Draw the first query beside its best match")
      ->type_name("FILE.png|jpg");
  app.add_flag("--json", command.json, "Print one JSON object");
  app.callback([] { run(command); });
}

void add_bench(CLI::App& parent) {
  static BenchCommand command;
  CLI::App& app = *parent.add_subcommand("bench", "Time training steps on random images");
  app.add_option("--model", command.model, "The network")
      ->transform(one_of(model_names()))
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
  app.add_option("--size", command.size, "The size of the images on that sheet, as for train")
      ->type_name("N|HxW");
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
      ->transform(one_of({"stablehlo", "timm"}));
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

std::string as_flag(std::string name, const std::string& value) {
  std::ranges::replace(name, '_', '-');
  return "--" + name + (value.empty() ? "" : " " + value);
}

int report(std::string_view message, int status) {
  // In one piece, so that the lines of several ranks do not run into one another.
  std::cerr << fmt::format("lockstep: {}\n", message);
  return status;
}

int dispatch(int argc, char** argv) {
  CLI::App app("Trains, scores and applies classifiers.", "lockstep");
  app.set_version_flag("--version", "lockstep " LOCKSTEP_VERSION);
  app.require_subcommand(0, 1);
  format_help(app);
  add_train(app);
  add_evaluate(app);
  add_predict(app);
  add_retrieve(app);
  add_scan(app);
  add_check(app);
  add_data_commands(app);
  add_export(app);
  add_bench(app);
  add_devices(app);
  app.footer(
      "To begin: lockstep train FOLDER_OF_CLASS_FOLDERS --val-split 0.2 --out run\n"
      "Exit status: 0 done, 1 failed, 2 wrong usage, 75 stopped early and resumable.");
  for (CLI::App* command : app.get_subcommands({})) refuse_empty_values(*command);
  const std::string advice = "\n  Add --help to see the usage.";
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ExtrasError&) {
    return report(explain_extras(app.remaining(true)) + advice, wrong_usage);
  } catch (const CLI::ParseError& error) {
    return report(error.what() + advice, wrong_usage);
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
  lockstep::report_fatal_signals();
  lockstep::set_option_spelling(cli::as_flag);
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
