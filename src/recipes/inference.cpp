// Applies a finished run to data: evaluate and predict.
#include <fmt/format.h>

#include <ostream>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "recipes/output.hpp"
#include "recipes/predictor.hpp"
#include "recipes/submission.hpp"
#include "strategy/ranks.hpp"

namespace lockstep::recipes {
namespace {

/// The rows of text for a run's predictions, in its own form or in that of a sample.
class TextPredictor {
 public:
  TextPredictor(const Run& run, const std::string& path, const PredictOptions& options)
      : TextPredictor(run, path, options, sample_for(options)) {}

  /// `take` gets the header, once there are rows for it, and then each of those. Unless there is a
  /// `look` at each batch's results too, the chief alone does that.
  void for_each_row(const std::function<void(const io::CsvRow&)>& take,
                    const std::function<void(const Arrays&)>& look = {}) {
    const auto share = look ? on_every_rank : on_chief;
    bool has_header = false;
    predictor.for_each_batch([&](const Arrays& results) {
      share(strategy_, "predictions", [&] {
        if (look) look(results);
        if (submission_) return submission_->add(results);
        for (std::int64_t i = 0; i < results["id"].elements(); ++i) {
          const io::CsvRow row = table_.row(results, i);
          if (!std::exchange(has_header, true)) take(table_.header());
          take(row);
        }
      });
    });
    if (!submission_) return;
    share(strategy_, "submission",
          [&] { std::ranges::for_each(std::move(*submission_).finish(), take); });
  }

  Predictor predictor;

 private:
  TextPredictor(const Run& run, const std::string& path, const PredictOptions& options,
                std::optional<Sample> sample)
      : predictor(run, path, options,
                  {.id_column = sample ? sample->header[sample->id_column()] : ""}),
        strategy_(run.model().strategy()),
        table_(predictor.outputs(), options.probabilities) {
    if (!sample) return;
    predictor.inputs().add(options.like);
    on_every_rank(strategy_, "sample", [&] {
      submission_.emplace(std::move(*sample), options.form, predictor.outputs(), predictor.data(),
                          path);
    });
  }

  static std::optional<Sample> sample_for(const PredictOptions& options) {
    if (!options.form.empty() &&
        (options.like.empty() || std::ranges::count(form_names(), options.form) == 0)) {
      fail(ErrorKind::usage, "{} needs {}, and is one of {}.", OptionName("form"),
           OptionName("like"), fmt::join(form_names(), ", "));
    }
    if (options.probabilities && !options.like.empty()) {
      fail(ErrorKind::usage, "with {}, the sample decides the columns.", OptionName("like"),
           Hint("In the place of {}, use {}.", OptionName("probabilities"),
                OptionName("form", "probability")));
    }
    return options.like.empty() ? std::nullopt : std::optional(Sample(options.like));
  }

  Strategy strategy_;
  PredictionTable table_;
  std::optional<Submission> submission_;
};

}  // namespace

Scores Run::evaluate(const std::string& data, const EvaluateOptions& options,
                     Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  const PredictOptions predicting{.data = options.data,
                                  .batch = options.batch,
                                  .flips = options.flips,
                                  .with = options.with,
                                  .average_folds = options.average_folds,
                                  .task = options.task};
  return Predictor(*this, data, predicting, {.labelled = true}).evaluate();
}

Predictions Run::predict(const std::string& data, const PredictOptions& options,
                         Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  TextPredictor text(*this, data, options);
  const Outputs& outputs = text.predictor.outputs();
  Predictions all;
  std::vector<Arrays> batches;
  text.for_each_row([&](const io::CsvRow& row) { all.table.push_back(row); },
                    [&](const Arrays& results) { batches.push_back(results); });
  for (const Arrays& batch : batches)
    std::ranges::copy(batch["id"].values<std::string>(), std::back_inserter(all.ids));
  for (const auto& [head, classes] : outputs.heads) {
    std::vector<std::string> labels;
    std::vector<Array> parts;
    for (const Arrays& batch : batches) {
      parts.push_back(batch[head]);
      for (std::int64_t i = 0; outputs.task != Task::regress && i < batch["id"].elements(); ++i) {
        labels.push_back(outputs.cell(outputs.predicted(batch, head, i), classes));
      }
    }
    if (outputs.task != Task::regress) all.labels.set(head, std::move(labels));
    all.probabilities.set(head, concatenate(parts));
  }
  return all;
}

void Run::write_predictions(const std::string& data, const std::filesystem::path& file,
                            const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  TextPredictor text(*this, data, options);
  prepare_file("out", file, text.predictor.inputs());
  std::optional<io::CsvWriter> writer;
  std::int64_t rows = 0;
  text.for_each_row([&](const io::CsvRow& row) {
    if (rows++ == 0) writer.emplace(file, CsvOptions{options.formula_guard});
    writer->write(row);
  });
  if (!writer) return;
  writer->commit(true);
  note(fmt::format("Wrote {} predictions to {}", rows - 1, file.string()));
}

void Run::print_predictions(const std::string& data, std::ostream& out,
                            const PredictOptions& options, Location where) const {
  const CallSite site(where);
  const Scope scope = model().strategy().scope();
  TextPredictor(*this, data, options).for_each_row([&](const io::CsvRow& row) {
    for (const std::string& cell : row)
      out << printable(cell) << (&cell == &row.back() ? '\n' : '\t');
    if (!out) fail(ErrorKind::io, "cannot write the predictions to their stream.");
  });
}

}  // namespace lockstep::recipes
