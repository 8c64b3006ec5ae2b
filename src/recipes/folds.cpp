#include "recipes/folds.hpp"

#include <fmt/core.h>

#include "io/csv_writer.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/output.hpp"
#include "recipes/predictions.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"
#include "tune/cross_validation.hpp"

namespace lockstep::recipes {
namespace {

Rows score_rows(const tune::CrossValidation& result) {
  Rows rows = {result.scores.names()};
  rows[0].insert(rows[0].begin(), "fold");
  const auto add = [&](const std::string& fold, const Scores& scores) {
    rows.push_back({fold});
    for (const auto& [name, value] : scores) rows.back().push_back(fmt::format("{}", value));
  };
  for (const Scores& scores : result.folds) add(std::to_string(rows.size()), scores);
  add("mean", result.scores);
  return rows;
}

/// Takes the rows fold by fold, and writes them in the data's order. Until then they wait on disk.
class OutOfFoldWriter {
 public:
  OutOfFoldWriter(const RunFolder& folder, const TrainingData& data, const Outputs& outputs)
      : table_(outputs, true),
        file_(folder.out_of_fold()),
        scratch_(folder.path()),
        waiting_(scratch_.path() / "rows"),
        places_(data.train.examples()) {}

  void add(const Arrays& results, int fold) {
    const auto positions = results[tune::position_feature].values<std::int64_t>();
    std::string lines;
    for (std::int64_t i = 0; i < std::ssize(positions); ++i) {
      io::CsvRow row = table_.row(results, i);
      row.push_back(std::to_string(fold));
      const std::string line = file_.line_of(row);
      places_[positions[i]] = {size_ + std::ssize(lines), line.size()};
      lines += line;
    }
    io::append_to_file(waiting_, lines);
    size_ += std::ssize(lines);
  }

  void commit() {
    file_.write(table_.header({"fold"}));
    const io::InputFile rows(waiting_);
    std::string line;
    for (const auto& [offset, size] : places_) {
      line.resize(size);
      line.resize(rows.read_at(offset, line));
      file_.write_line(line);
    }
    file_.commit();
  }

 private:
  PredictionTable table_;
  io::CsvWriter file_;
  io::TemporaryFolder scratch_;
  std::filesystem::path waiting_;
  /// For each example, its row's offset and size there. A skipped one has none.
  std::vector<std::pair<std::int64_t, std::size_t>> places_;
  std::int64_t size_ = 0;
};

}  // namespace

Scores cross_validate(const Job& whole, const std::string& backbone, const RunFolder& folder,
                      const tune::FoldFunction& train) {
  const Options& options = whole.recipe.options;
  const Outputs outputs = Outputs::of(whole.model);
  bool on_features = false;
  const auto train_and_cut = [&](const data::Split& split, int fold) {
    const Model trained = train(split, fold);
    // A fold that an earlier start finished may have had other weights.
    on_features =
        whole.ends_on_features() && record_in_metadata(trained.metadata()).backbone == backbone;
    // Thresholds that were chosen on the fold would flatter its scores.
    Model scored = on_features ? heads_model_of(trained) : trained;
    outputs.scoring.store_in(scored);
    compile_classifier(scored);
    return scored;
  };
  const Strategy strategy = whole.model.strategy();
  std::optional<OutOfFoldWriter> out_of_fold;
  on_chief(strategy, "out of fold", [&] { out_of_fold.emplace(folder, whole.data, outputs); });
  const auto predict = [&](const Model& model, const data::Dataset& unseen, int fold) {
    const auto write = [&](const Arrays& rows) {
      on_chief(strategy, "out of fold", [&] { out_of_fold->add(rows, fold); });
    };
    run_padded(predict_step(model, outputs.step()),
               as_batches(model, unseen, *options.batch, Mode::inference),
               {.keep = {"id", tune::position_feature}, .after_each = write});
  };
  const auto prepare = [&](const data::Dataset& part) {
    return on_features ? whole.kept->train.rows_for(part) : whole.recipe.prepared(part);
  };
  const tune::CrossValidation result = tune::run_folds(
      whole.data.train, whole.data.folds, train_and_cut, *options.batch, prepare, predict);
  on_chief(strategy, "folds", [&] {
    out_of_fold->commit();
    write_csv(folder.folds(), score_rows(result));
  });
  return result.scores;
}

Model average_of_folds(const Job& whole, const std::string& backbone, const RunFolder& folder) {
  std::vector<Model> folds;
  bool share_body = whole.ends_on_features();
  for (int fold = 1; fold <= std::ssize(whole.data.folds); ++fold) {
    const Model& model = folds.emplace_back(load(folder.fold(fold).path()));
    share_body = share_body && record_in_metadata(model.metadata()).backbone == backbone;
  }
  return average_of(folds, whole.model, share_body);
}

}  // namespace lockstep::recipes
