// `data inspect`, `data verify` and `data pack`.
#include "commands.hpp"
#include "options.hpp"
#include "output.hpp"

namespace lockstep::cli {
namespace {

/// What the three share. Only one of them runs.
std::string path;
recipes::Options shared;
bool json = false;

void add_inspect(CLI::App& parent) {
  static std::string preview;
  CLI::App& app = *parent.add_subcommand("inspect", "Show features, shapes, counts and classes");
  add_data(app, path, shared);
  add_reading(app, shared);
  app.add_option("--preview", preview, "Write a sheet of images as train would see them")
      ->type_name("FILE.png|jpg");
  add_option(app, shared, "size", {.help = "The size of the images on that sheet"});
  add_option(app, shared, "fit");
  add_option(app, shared, "augment");
  add_option(app, shared, "seed", {.help = "Keys the choice and the changes"});
  add_json(app, json);
  app.callback([] {
    print_inspection(recipes::inspect(path, {.data = shared.data,
                                             .preview = preview,
                                             .size = shared.size,
                                             .augment = shared.augment,
                                             .seed = shared.seed.value_or(0),
                                             .fit = shared.fit}),
                     json);
  });
}

void add_verify(CLI::App& parent) {
  CLI::App& app =
      *parent.add_subcommand("verify", "Read and decode everything, and list what is bad");
  add_data(app, path, shared);
  add_features(app, shared);
  add_json(app, json);
  app.callback([] {
    const recipes::RecordCounts counts = recipes::verify(path, shared.data);
    const std::size_t bad = counts.faults.size();
    for (const std::string& fault : counts.faults) note(printable(fault));
    print_results({{"records", counts.records}, {"bad", bad}}, json);
    if (bad == 0) return;
    throw Error(ErrorKind::bad_data,
                fmt::format("{} has {} bad record{}.", path, bad, bad == 1 ? "" : "s"),
                {.hint = "Mend the data, or train with --skip-bad-records."});
  });
}

void add_pack(CLI::App& parent) {
  static std::string out;
  static recipes::PackOptions options;
  CLI::App& app = *parent.add_subcommand("pack", "Write TFRecord shards");
  add_data(app, path, shared);
  add_reading(app, shared);
  app.add_option("--out", out, "The folder to write them in")->required()->type_name("DIR");
  add_count(app, "--shards", options.shards, "How many [one for each 2,048 records]");
  add_option(app, shared, "size",
             {.help = "Resize and crop the images", .when_unset = "keep the files as they are"});
  app.add_option("--keep", options.keep, "A further feature or column to store; may be repeated")
      ->allow_extra_args(false)
      ->type_name("NAME");
  add_option(app, shared, "seed", {.help = "Keys the order of labelled records"});
  app.add_flag("--overwrite", options.overwrite, "Replace shards that are already in DIR");
  add_json(app, json);
  app.callback([] {
    options.data = shared.data;
    options.size = shared.size;
    options.seed = shared.seed.value_or(0);
    const recipes::RecordCounts counts = recipes::pack(path, out, options);
    print_results(
        {{"records", counts.records}, {"shards", counts.shards}, {"skipped", counts.faults.size()}},
        json);
  });
}

}  // namespace

void add_data_commands(CLI::App& parent) {
  CLI::App& app = *parent.add_subcommand("data", "Inspect, verify or pack a dataset");
  app.require_subcommand(1);
  add_inspect(app);
  add_verify(app);
  add_pack(app);
}

}  // namespace lockstep::cli
