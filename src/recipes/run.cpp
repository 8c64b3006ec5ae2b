// Opening a run, what it knows about itself, and exporting it.
#include "recipes/run.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/file.hpp"
#include "lockstep/models.hpp"
#include "recipes/flat_record.hpp"
#include "recipes/options.hpp"
#include "recipes/output.hpp"
#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

Run make_run(const std::filesystem::path& folder, const Model& model) {
  const ErrorSubject subject(RunFolder(folder).config());
  return handle_to<Run>(std::make_shared<const Run::State>(
      Run::State{folder, model, record_in_metadata(model.metadata())}));
}

io::Paths files_of(const Run& run) {
  const RunFolder folder(run.folder());
  io::Paths files = folder.own_files();
  files.insert(files.end(), {folder.config(), folder.weights()});
  return files;
}

void require_one_network(const Run& run, const std::string& work) {
  if (!is_average(state_of(run).record)) return;
  fail(ErrorKind::usage, "{} needs one network, but {} is the average of its folds.", work,
       Subject(run.folder()),
       Hint("Give {}, or train with {}.", RunFolder(run.folder()).fold(1).path().string(),
            OptionName("final_model")));
}

void require_count(const std::string& option, std::int64_t count) {
  if (count < 1)
    fail(ErrorKind::usage, "{} must be 1 or more, but is {}.", OptionName(option), count);
}

DataOptions Run::State::with_remembered_features(const DataOptions& given) const {
  const DataOptions& stored = record.options.data;
  Options options{.data = validated(given)};
  fill_unset(options, {.data = {.image = stored.image,
                                .id = stored.id,
                                .raw_shape = stored.raw_shape,
                                .ignore = stored.ignore}});
  return options.data;
}

Run::Run(const std::filesystem::path& folder, Location where) {
  const CallSite site(where);
  *this = make_run(folder, load(folder));
}

const std::filesystem::path& Run::folder() const { return state_->folder; }

const Model& Run::model() const { return state_->model; }

const Options& Run::options() const {
  static const Options none;
  return state_->record.data.empty() ? none : state_->record.options;
}

Scores Run::scores(Location where) const {
  const CallSite site(where);
  const Record& record = state_->record;
  if (!record.scores.empty() || record.data.empty()) return record.scores;
  const RunFolder files(folder());
  return scores_in_last_row(record.options.folds && record.fold == 0 ? files.folds()
                                                                     : files.history());
}

std::string Run::report(Location where) const {
  const CallSite site(where);
  return io::read_file(RunFolder(folder()).report());
}

void Run::export_to(const std::filesystem::path& file, const ExportOptions& options,
                    Location where) const {
  const CallSite site(where);
  if (options.format != "onnx" && options.format != "stablehlo" && options.format != "timm") {
    fail(ErrorKind::usage, "{}: there is no format \"{}\".", OptionName("format"), options.format,
         Hint("Use onnx, stablehlo or timm."));
  }
  require_count("batch", options.batch);
  if (options.format == "timm") require_one_network(*this, "timm");
  const Scope scope = model().strategy().scope();
  InputFiles inputs;
  inputs.add(files_of(*this));
  prepare_file("out", file, inputs);
  if (!is_chief()) return;
  if (options.format == "timm") {
    const std::string architecture = models::export_timm(model(), file);
    return note(fmt::format("Wrote {}, for timm's {}", file.string(), architecture));
  }
  if (options.format == "onnx") {
    if (options.batch != 1) note("An ONNX model takes batches of any size, so none is fixed.");
    model().export_onnx(file);
  } else {
    model().export_stablehlo(file, {.batch_size = options.batch});
  }
  note(fmt::format("Wrote {}", file.string()));
}

}  // namespace lockstep::recipes
