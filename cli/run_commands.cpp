// The commands that use a finished run: evaluate, predict, embed, explain, retrieve and export.
#include <iostream>

#include "commands.hpp"
#include "options.hpp"
#include "output.hpp"

namespace lockstep::cli {
namespace {

/// What these commands share. Of the recipe's options they take those for reading and running.
struct Shared {
  [[nodiscard]] recipes::Run open() const {
    const Scope scope = recipes::make_strategy(options.running).scope();
    return recipes::Run(folder);
  }

  std::string folder;
  std::string data;
  recipes::Options options;
  bool json = false;
};

void add_run(CLI::App& app, std::string& folder) {
  app.add_option("RUN", folder, "A folder that train wrote")->required();
}

void add_inference(CLI::App& app, Shared& shared, std::int64_t& batch) {
  add_run(app, shared.folder);
  add_reading(app, shared.options);
  add_count(app, "--batch", batch, "Examples in a step")->capture_default_str();
  add_running(app, shared.options);
}

void add_unlabelled_data(CLI::App& app, Shared& shared) {
  add_data(app, shared.data, shared.options);
  app.get_option("--label")->description("A column of labels, to be passed over");
}

CLI::Option* add_file(CLI::App& app, const char* flag, std::filesystem::path& file,
                      const char* help) {
  return app
      .add_option_function<std::string>(
          flag, [&file](const std::string& name) { file = name; }, help)
      ->type_name("FILE");
}

/// For EvaluateOptions or PredictOptions.
void add_averaging(CLI::App& app, auto& options) {
  static const Named<Flips> all_flips = {
      {"none", Flips::none}, {"left-right", Flips::left_right}, {"all", Flips::all}};
  const auto set_flips = [&options](const std::string& name) { options.flips = all_flips[name]; };
  const auto set_runs = [&options](const std::vector<std::string>& runs) {
    options.with.assign(runs.begin(), runs.end());
  };
  app.add_option_function<std::string>("--flips", set_flips,
                                       "Mirror images to average over as well")
      ->transform(one_of(all_flips.names()))
      ->default_str("none");
  app.add_option_function<std::vector<std::string>>(
         "--with", set_runs, "Another run to average with; it may be repeated")
      ->allow_extra_args(false)
      ->type_name("RUN");
  app.add_flag("--average-folds", options.average_folds,
               "Use each run's folds in the place of its final model");
  app.add_option("--task", options.task,
                 "For a saved model that does not say: classify, multi-label or regress")
      ->type_name("NAME");
}

bool is_chief(const recipes::Run& run) { return run.model().strategy().is_chief(); }

}  // namespace

void add_evaluate(CLI::App& parent) {
  static Shared shared;
  static recipes::EvaluateOptions options;
  CLI::App& app = *parent.add_subcommand("evaluate", "Score a run on labelled data");
  add_inference(app, shared, options.batch);
  add_data(app, shared.data, shared.options);
  add_averaging(app, options);
  add_json(app, shared.json);
  app.callback([] {
    options.data = shared.options.data;
    const recipes::Run run = shared.open();
    const Scores scores = run.evaluate(shared.data, options);
    if (is_chief(run)) print_results(scores, shared.json);
  });
}

void add_predict(CLI::App& parent) {
  static Shared shared;
  static recipes::PredictOptions options;
  static std::string out;
  CLI::App& app =
      *parent.add_subcommand("predict", "Give a run's labels, tags or values for some data");
  add_inference(app, shared, options.batch);
  add_unlabelled_data(app, shared);
  app.add_option("--out", out, "The CSV file to write [print the rows]")->type_name("FILE");
  app.add_flag("--probabilities", options.probabilities, "Add a column for each class");
  add_formula_guard(app, options.formula_guard);
  add_file(app, "--like", options.like,
           "A sample submission, whose header, ids and order to write");
  app.add_option("--form", options.form, "What the sample asks for [by its columns and cells]")
      ->transform(one_of({"label", "probability", "tags", "columns", "rows"}));
  add_averaging(app, options);
  app.callback([] {
    options.data = shared.options.data;
    const recipes::Run run = shared.open();
    if (!out.empty()) return run.write_predictions(shared.data, out, options);
    run.print_predictions(shared.data, std::cout, options);
  });
}

void add_embed(CLI::App& parent) {
  static Shared shared;
  static recipes::EmbedOptions options;
  CLI::App& app =
      *parent.add_subcommand("embed", "Write a run's or a backbone's features for some data");
  add_inference(app, shared, options.batch);
  add_unlabelled_data(app, shared);
  app.get_option("RUN")->description("A folder that train wrote, or a backbone's name");
  add_file(app, "--out", options.out, "The features; their ids go beside them, in NAME.ids.csv")
      ->required()
      ->type_name("NAME.npy");
  add_formula_guard(app, options.formula_guard);
  add_option(app, shared.options, "size");
  add_option(app, shared.options, "weights");
  app.get_option("--size")->description("For a backbone: the images' size [its usual one]");
  app.get_option("--weights")->description("For a backbone: other weights, as train takes them");
  app.callback([] {
    options.data = shared.options.data;
    options.size = shared.options.size;
    options.weights = shared.options.weights;
    if (std::filesystem::exists(shared.folder) || shared.folder.find('/') != std::string::npos) {
      shared.open().embed(shared.data, options);
    } else {
      const Scope scope = recipes::make_strategy(shared.options.running).scope();
      recipes::embed(shared.folder, shared.data, options);
    }
  });
}

void add_explain(CLI::App& parent) {
  static Shared shared;
  static recipes::ExplainOptions options;
  CLI::App& app =
      *parent.add_subcommand("explain", "Draw a heat map over each image, for its predicted class");
  add_inference(app, shared, options.batch);
  add_unlabelled_data(app, shared);
  add_file(app, "--out", options.out, "A folder for the pictures and their index.csv")
      ->required()
      ->type_name("DIR");
  add_formula_guard(app, options.formula_guard);
  app.add_option("--head", options.head,
                 "Of several heads, the label of the one to explain [the first]")
      ->type_name("NAME");
  app.callback([] {
    options.data = shared.options.data;
    shared.open().explain(shared.data, options);
  });
}

void add_retrieve(CLI::App& parent) {
  static Shared shared;
  static recipes::RetrieveOptions options;
  static std::string index;
  CLI::App& app = *parent.add_subcommand("retrieve", "Rank an index's images for each query");
  add_inference(app, shared, options.batch);
  app.get_option("--label")->description("The label's feature or column, to score by");
  app.add_option("--queries", shared.data, std::string("The images to search for: ") + data_help)
      ->required()
      ->type_name("DATA");
  app.add_option("--index", index, "The images to search among, or a file from --save-index")
      ->required()
      ->type_name("DATA");
  add_count(app, "--top", options.top, "Matches for each query")->capture_default_str();
  CLI::Option* rerank =
      app.add_flag("--rerank", options.rerank, "Favour matches whose local features fit a warp");
  add_count(app, "--shortlist", options.shortlist, "Matches that --rerank checks for each query")
      ->capture_default_str()
      ->needs(rerank);
  add_file(app, "--out", options.out, "A CSV file for the matches [print them]");
  add_file(app, "--like", options.like,
           "A sample submission, whose header, ids and order to write");
  add_formula_guard(app, options.formula_guard);
  add_file(app, "--save-index", options.save_index, "Keep the index's descriptors")
      ->type_name("FILE.safetensors");
  add_file(app, "--picture", options.picture, "Draw the first query beside its best match")
      ->type_name("FILE.png|jpg");
  add_json(app, shared.json);
  app.callback([] {
    options.data = shared.options.data;
    const recipes::Run run = shared.open();
    const recipes::Matches matches = run.retrieve(index, shared.data, options);
    if (!is_chief(run)) return;
    if (options.out.empty()) return print_matches(matches, shared.json);
    print_results(matches.scores, shared.json);
  });
}

void add_export(CLI::App& parent) {
  static std::string folder;
  static std::string out;
  static recipes::ExportOptions options;
  CLI::App& app = *parent.add_subcommand("export", "Write a run's model for other programs");
  add_run(app, folder);
  app.add_option("--format", options.format, "The format")
      ->required()
      ->transform(one_of({"onnx", "stablehlo", "timm"}));
  app.add_option("--out", out, "The file to write")->required()->type_name("FILE");
  add_count(app, "--batch", options.batch, "The images that a StableHLO program takes")
      ->capture_default_str();
  app.callback([] { recipes::Run(folder).export_to(out, options); });
}

}  // namespace lockstep::cli
