#include "recipes/pseudo_labels.hpp"

#include <map>
#include <numeric>

#include "core/fail.hpp"
#include "data/sources/image_sets.hpp"
#include "data/sources/targets.hpp"
#include "io/csv_writer.hpp"
#include "recipes/ids.hpp"
#include "recipes/predictions.hpp"

namespace lockstep::recipes {
namespace {

using Names = std::vector<std::string>;
using Columns = std::vector<std::size_t>;

constexpr double usual_confidence = 0.9;

/// Without the ' that guards a formula.
std::string unguarded(std::string_view cell) {
  const std::string rest(cell.substr(cell.starts_with('\'') ? 1 : 0));
  return io::guarded_cell(rest) == cell ? rest : std::string(cell);
}

/// A file from `predict`, or a submission with a column for each head.
class PredictionFile {
 public:
  PredictionFile(const std::string& path, const TrainingData& data)
      : sheet_(data::read_sheet(path), false), data_(data), heads_(data.heads) {
    sheet_.check_rows([](std::int64_t /*row*/) {});
    const Names answers = file().columns().size() > 1 ? cells_of(1) : Names();
    const auto has_a_name = [&](const std::string& cell) {
      return std::ranges::any_of(
          data.class_names, [&](const std::string& name) { return cell.find(name) != cell.npos; });
    };
    has_names_ = std::ranges::any_of(answers, has_a_name);
    if (data.class_names.empty() || !find_columns({{heads_.names()[0], data.class_names}}))
      find_columns(heads_);
    const Names& classes = heads_.begin()->second;
    const auto is_label = [&](const std::string& cell) {
      return std::ranges::count(classes, cell) > 0 || has_a_name(cell);
    };
    if (data.schema.task == Task::classify && classes.size() == 2 && file().columns().size() == 2 &&
        !std::ranges::all_of(answers, is_label)) {
      labels_.clear();
      values_ = {1};
    }
    if (labels_.size() < heads_.size() && values_.empty()) {
      fail(ErrorKind::bad_data, "{} has no predictions for {}: its columns are {}.", Subject(path),
           quoted_list(heads_.names()), quoted_list(file().columns()),
           Hint("Give a file that predict wrote for the same labels."));
    }
    numbers_.emplace(sheet_, values_, 0);
  }

  [[nodiscard]] const io::CsvFile& file() const { return sheet_.file(); }
  [[nodiscard]] bool has_probabilities() const {
    return !values_.empty() && data_.schema.task != Task::regress;
  }

  [[nodiscard]] Names cells_of(std::size_t column) const {
    Names all;
    for (const std::int64_t row : sheet_.rows()) all.push_back(unguarded(file().cell(row, column)));
    return all;
  }

  /// A row's label for each head, as the training data has them, and the probability of the least
  /// certain decision in it.
  [[nodiscard]] std::pair<Arrays, double> read(std::int64_t row) const {
    Arrays labels;
    double confidence = 1;
    auto column = values_.begin();
    for (const auto& [head, units] : heads_) {
      std::vector<float> values;
      for (; column != values_.end() && values.size() < units.size(); ++column) {
        values.push_back(
            static_cast<float>(numbers_->read(file().cell(row, *column), row, *column)));
      }
      // A submission has the second class's probability alone.
      if (values.size() == 1 && units.size() == 2) values.insert(values.begin(), 1 - values[0]);
      const std::optional<std::string> cell =
          labels_.empty() ? std::nullopt
                          : std::optional(unguarded(file().cell(row, labels_[labels.size()])));
      if (data_.schema.task == Task::classify) {
        const auto label =
            cell ? number_of(*cell, units, row) : std::ranges::max_element(values) - values.begin();
        if (!values.empty()) confidence = std::min<double>(confidence, values[label]);
        labels.set(head, Array({1}, {static_cast<std::int32_t>(label)}));
        continue;
      }
      if (data_.schema.task == Task::multi_label) {
        std::vector<float> flags(units.size());
        const std::string separator =
            separator_for(has_names_ ? data_.class_names : units,
                          separator_for(units, data_.schema.tag_separator));
        for (const std::string& tag : data::tags_in(cell.value_or(""), separator)) {
          flags[number_of(tag, units, row)] = 1;
        }
        for (std::size_t i = 0; i < values.size(); ++i) {
          if (!cell) flags[i] = values[i] > 0.5 ? 1 : 0;
          confidence = std::min<double>(confidence, flags[i] > 0 ? values[i] : 1 - values[i]);
        }
        values = flags;
      }
      labels.set(head, Array({1, std::ssize(values)}, values));
    }
    return {labels, confidence};
  }

 private:
  /// Says whether each unit has its column.
  bool find_columns(const Heads& heads) {
    const Task task = data_.schema.task;
    const Names header = PredictionTable({task, heads}, true).header();
    const std::size_t first_value = task == Task::regress ? 1 : 1 + heads.size();
    const auto columns_named = [&](std::size_t first, std::size_t end) {
      Columns columns;
      for (std::size_t i = first; i < end; ++i) {
        const auto found = std::ranges::find(file().columns(), io::guarded_cell(header[i]));
        if (found == file().columns().end()) return Columns();
        columns.push_back(found - file().columns().begin());
      }
      return columns;
    };
    labels_ = columns_named(1, first_value);
    values_ = columns_named(first_value, header.size());
    if (file().columns().size() == 2 && heads.size() == 1 && values_.empty()) {
      if (task != Task::regress) labels_ = {1};
      if (task == Task::regress && header.size() == 2) values_ = {1};
    }
    return !values_.empty();
  }

  [[nodiscard]] std::int64_t number_of(const std::string& label, const Names& units,
                                       std::int64_t row) const {
    for (const Names* names : {&data_.class_names, &units}) {
      if (const auto found = std::ranges::find(*names, label); found != names->end())
        return found - names->begin();
    }
    fail(ErrorKind::bad_data,
         "{} has the label \"{}\", which is not among the training classes: {}.",
         Subject(file().describe(row)), label, quoted_list(units),
         Hint("Give a file that predict wrote for the same labels."));
  }

  data::Sheet sheet_;
  const TrainingData& data_;
  Heads heads_;
  /// Whether the labels are spelled by the classes' given names.
  bool has_names_ = false;
  /// One for each head, and one for each of their units. Either may be missing.
  Columns labels_;
  Columns values_;
  std::optional<data::NumberReader> numbers_;
};

}  // namespace

void add_pseudo_labelled(TrainingData& all, const data::Dataset& unlabelled, bool may_be_numbered,
                         const Options& options, data::Remarks& remarks) {
  const PredictionFile predictions(*options.pseudo_labels, all);
  const std::string& name = predictions.file().name();
  if (options.min_confidence > 0 && !predictions.has_probabilities()) {
    fail(ErrorKind::usage, "{} has no probabilities for {} to go by.", Subject(name),
         OptionName("min_confidence"),
         all.schema.task == Task::regress
             ? Hint("Leave it out.")
             : Hint("Write the file with {}.", OptionName("probabilities")));
  }
  const Array own_ids = unlabelled.column("id");
  const std::span examples = own_ids.values<std::string>();
  const Names ids = predictions.cells_of(0);
  const IdMatch match = match_ids(ids, {examples.begin(), examples.end()}, may_be_numbered);
  if (match.missing > 0 || std::ssize(examples) != unlabelled.examples()) {
    const auto row = std::min(std::ranges::find(match.positions, -1) - match.positions.begin(),
                              std::ssize(ids) - 1);
    fail(ErrorKind::bad_data, "{} does not match {}, as at the id \"{}\".",
         Subject(predictions.file().describe(row)), *options.unlabelled, ids[row],
         Hint("Give the data that was predicted, without bad records."));
  }
  // In the data's order, so that the file's plays no part.
  std::map<std::int64_t, Arrays> kept;
  const double least = options.min_confidence.value_or(usual_confidence);
  for (std::int64_t row = 0; row < std::ssize(ids); ++row) {
    auto [labels, confidence] = predictions.read(row);
    if (confidence < static_cast<float>(least) ||
        kept.emplace(match.positions[row], std::move(labels)).second)
      continue;
    fail(ErrorKind::bad_data, "{} has the id \"{}\" a second time.",
         Subject(predictions.file().describe(row)), ids[row], Hint("Keep one row for each id."));
  }
  if (kept.empty()) {
    fail(ErrorKind::bad_data, "no prediction in {} has a probability of {} or more.", Subject(name),
         least, Hint("Lower {}.", OptionName("min_confidence")));
  }
  const auto positions = std::make_shared<data::Positions>();
  for (const auto& [position, labels] : kept) positions->push_back(position);
  Arrays columns;
  for (const std::string& head : all.heads.names()) {
    std::vector<Array> rows;
    rows.reserve(kept.size());
    for (const auto& [position, labels] : kept) rows.push_back(labels[head]);
    columns.set(head, concatenate(rows));
  }
  const data::Dataset::State& state = state_of(unlabelled);
  const data::Dataset labelled =
      data::from_source(data::annotated(data::selected(state.open_pass(0), positions), columns),
                        state.skip_logs.empty() ? nullptr : state.skip_logs[0]);
  all.train = data::joined({all.train, labelled});
  all.pseudo_labelled = std::ssize(kept);
  remarks.note("Adding {} of the {} examples in {}, with the labels in {}", kept.size(),
               examples.size(), *options.unlabelled, name);
}

}  // namespace lockstep::recipes
