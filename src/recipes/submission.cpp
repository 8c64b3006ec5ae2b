#include "recipes/submission.hpp"

#include <fmt/format.h>

#include <cmath>
#include <set>

#include "core/fail.hpp"
#include "data/sources/names.hpp"
#include "io/csv_file.hpp"
#include "io/numbers.hpp"
#include "io/text.hpp"
#include "recipes/output.hpp"

namespace lockstep::recipes {
namespace {

using Names = std::vector<std::string>;
using Content = Submission::Content;

/// Where a sample wants what.
struct Plan {
  /// For each row, its example's id.
  Names ids;
  /// For each of its cells but the id; or for each row, where those differ.
  std::vector<Content> contents;
  bool is_by_row = false;
};

/// Each name by which a column, or the end of an id, may call a part of the predictions.
std::vector<std::pair<std::string, Content>> parts_of(const Outputs& outputs) {
  std::vector<std::pair<std::string, Content>> parts;
  const bool has_heads = outputs.heads.size() > 1;
  for (const std::string& head : has_heads ? outputs.heads.names() : Names()) {
    parts.emplace_back(head,
                       Content{head, outputs.task == Task::regress ? std::optional<std::size_t>(0)
                                                                   : std::nullopt});
  }
  for (const Heads& heads : {outputs.heads, outputs.labels()}) {
    for (const auto& [head, units] : heads) {
      for (std::size_t i = 0; i < units.size(); ++i)
        parts.emplace_back(has_heads ? head + "_" + units[i] : units[i], Content{head, i});
    }
  }
  return parts;
}

/// By their names, which may all have one prefix, as in "Class_1". Empty if they are no such.
std::vector<Content> by_names(const Names& columns, const Outputs& outputs) {
  std::unordered_map<std::string, Content> exact;
  std::unordered_map<std::string, Content> loose;
  for (const auto& [name, content] : parts_of(outputs)) {
    exact.emplace(name, content);
    loose.emplace(io::name_key(name), content);
  }
  for (std::size_t prefix = 0; prefix < columns[0].size() && (prefix == 0 || columns.size() > 1);
       ++prefix) {
    std::vector<Content> contents;
    std::set<std::pair<std::string, std::optional<std::size_t>>> distinct;
    for (const std::string& column : columns) {
      if (!column.starts_with(columns[0].substr(0, prefix))) return {};
      const std::string name = column.substr(prefix);
      if (!exact.contains(name) && !loose.contains(io::name_key(name))) break;
      const Content& content =
          contents.emplace_back(exact.contains(name) ? exact[name] : loose[io::name_key(name)]);
      distinct.emplace(content.head, content.unit);
    }
    if (distinct.size() == columns.size()) return contents;
  }
  return {};
}

/// For ids such as "Test_7_root". Nothing unless all are so.
std::optional<Plan> by_rows(const Names& cells, const Outputs& outputs) {
  std::unordered_map<std::string, Content> parts;
  for (const auto& [name, content] : parts_of(outputs)) parts.emplace(name, content);
  Plan plan{.ids = {}, .contents = {}, .is_by_row = true};
  for (const std::string& cell : cells) {
    std::size_t end = 0;
    do {
      end = cell.find_first_of("_-/: ", end + 1);
      if (end == std::string::npos) return std::nullopt;
    } while (!parts.contains(cell.substr(end + 1)));
    plan.ids.push_back(cell.substr(0, end));
    plan.contents.push_back(parts[cell.substr(end + 1)]);
  }
  return plan;
}

/// A sample's placeholders are mostly 0.5 or 0.0 for a probability, and else a label.
bool wants_probability(const Names& cells, const Outputs& outputs) {
  if (!std::ranges::all_of(cells, io::is_number)) return false;
  const Names labels = outputs.labels().begin()->second;
  const Names& metrics = outputs.scoring.metrics;
  return (!metrics.empty() && (metrics[0] == "auc" || metrics[0] == "log_loss")) ||
         std::ranges::any_of(
             cells, [&](const std::string& cell) { return std::ranges::count(labels, cell) == 0; });
}

/// Nothing where one cell cannot hold the answer.
std::optional<Content> in_one_cell(const Names& cells, const std::string& column,
                                   const Outputs& outputs, const std::string& form) {
  if (outputs.heads.size() > 1) return std::nullopt;
  const auto& [head, units] = *outputs.heads.begin();
  if (outputs.task == Task::regress)
    return units.size() == 1 ? std::optional(Content{head, 0}) : std::nullopt;
  std::vector<Content> named = by_names({column}, outputs);
  // As in "is_iceberg".
  for (const std::string prefix : {"is", "has", "prob", "probability"}) {
    const Names words = data::words_in(column);
    if (!named.empty() || outputs.task != Task::classify || words.size() < 2 || words[0] != prefix)
      continue;
    named = by_names({fmt::format("{}", fmt::join(std::span(words).subspan(1), " "))}, outputs);
  }
  const bool is_yes_or_no = units.size() == (outputs.task == Task::classify ? 2 : 1);
  if (outputs.task == Task::multi_label && !named.empty()) return named[0];
  if (form != "probability" &&
      (!form.empty() || (named.empty() && !is_yes_or_no) || !wants_probability(cells, outputs))) {
    return Content{head};
  }
  if (!named.empty()) return named[0];
  return is_yes_or_no ? std::optional(Content{head, units.size() - 1}) : std::nullopt;
}

std::vector<Content> by_position(std::size_t columns, const Outputs& outputs) {
  const auto parts = parts_of(outputs);
  std::vector<Content> contents;
  if (columns !=
      (outputs.heads.size() > 1 ? outputs.heads.size() : outputs.heads.begin()->second.size()))
    return contents;
  for (std::size_t i = 0; i < columns; ++i) contents.push_back(parts[i].second);
  return contents;
}

/// The given names if the sample uses them, and else the training data's labels.
Heads names_for(const Names& cells, const Outputs& outputs) {
  const Names& names = outputs.heads.begin()->second;
  const auto is_name = [&](const std::string& cell) {
    return std::ranges::count(names, cell) > 0 &&
           std::ranges::count(outputs.scoring.labels, cell) == 0;
  };
  return !outputs.scoring.labels.empty() && std::ranges::any_of(cells, is_name) ? outputs.heads
                                                                                : outputs.labels();
}

/// 0 or 1, or a regression's nearest grade.
std::int64_t decision_on(const Outputs& outputs, std::span<const float> values, std::size_t unit) {
  if (outputs.task != Task::regress) return std::ranges::count(outputs.chosen(values), unit);
  const std::vector<int>& grades = outputs.scoring.grades;
  return static_cast<std::int64_t>(
      std::floor(std::clamp<double>(values[unit], grades[0], grades[1]) + 0.5));
}

std::string in_words(const Plan& plan, const Outputs& outputs, bool has_decisions) {
  const auto& [head, unit] = plan.contents[0];
  const char* const what = !unit ? (outputs.task == Task::classify ? "label" : "tags")
                           : outputs.task == Task::regress
                               ? (has_decisions ? "nearest grade" : "value")
                           : has_decisions ? "0 or 1"
                                           : "probability";
  const char* const part = !unit                            ? "head"
                           : outputs.task == Task::classify ? "class"
                           : outputs.task == Task::regress  ? "target"
                                                            : "tag";
  if (plan.is_by_row) return fmt::format("a row for each id and {}, with its {}", part, what);
  if (plan.contents.size() > 1) return fmt::format("a column for each {}, with its {}", part, what);
  return unit ? fmt::format("the {} of \"{}\" for each id", what, outputs.heads[head][*unit])
              : fmt::format("the {} for each id", what);
}

}  // namespace

Names form_names() { return {"label", "probability", "tags", "columns", "rows"}; }

Submission::Submission(Sample sample, const std::string& form, const Outputs& outputs,
                       const RunData& data, const std::string& path)
    : sample_(std::move(sample)), outputs_(outputs) {
  const Array stored_ids = data.stored.column("id");
  const Names ids(stored_ids.values<std::string>().begin(), stored_ids.values<std::string>().end());
  const std::size_t id = sample_.id_column();
  Names columns = sample_.header;
  columns.erase(columns.begin() + static_cast<std::ptrdiff_t>(id));
  const Names answers = sample_.column(id == 0 ? 1 : 0);

  Plan plan{.ids = sample_.column(id), .contents = {}};
  IdMatch match = match_ids(plan.ids, ids, data.may_be_numbered);
  if (columns.size() == 1 && (match.missing == std::ssize(plan.ids) || form == "rows")) {
    if (std::optional<Plan> split = by_rows(plan.ids, outputs)) {
      plan = std::move(*split);
      match = match_ids(plan.ids, ids, data.may_be_numbered);
    }
  }
  if (!plan.is_by_row && form != "rows") {
    const auto one = columns.size() == 1 && form != "columns"
                         ? in_one_cell(answers, columns[0], outputs, form)
                         : std::nullopt;
    plan.contents = one ? std::vector{*one} : by_names(columns, outputs);
    if (plan.contents.empty() && form == "columns")
      plan.contents = by_position(columns.size(), outputs);
  }
  has_decisions_ = form == "label" || form == "tags";
  if (!outputs.scoring.grades.empty() && form.empty()) has_decisions_ = true;
  if (plan.contents.empty() ||
      (has_decisions_ && outputs.task == Task::regress && outputs.scoring.grades.empty()) ||
      (form == "probability" && !plan.contents[0].unit)) {
    fail(ErrorKind::usage, "{} has the columns {}, which do not fit the predictions of {}{}.",
         Subject(sample_.name), quoted_list(sample_.header),
         quoted_list(outputs.heads.size() > 1 ? outputs.heads.names()
                                              : outputs.heads.begin()->second),
         form.empty() ? "" : " in the form \"" + form + "\"",
         form.empty()
             ? Hint("If it has a column for each of those, in that order, pass {}.",
                    OptionName("form", "columns"))
             : Hint("Predict without {}, and join that file with the sample.", OptionName("like")));
  }
  sample_.require_all(match, plan.ids, ids, path);

  names_ = names_for(answers, outputs);
  for (const std::string separator : {",", ";", "|"}) {
    const auto has_it = [&](const std::string& cell) { return cell.find(separator) != cell.npos; };
    if (std::ranges::any_of(answers, has_it)) outputs_.scoring.tag_separator = separator;
  }
  for (std::size_t row = 0; row < plan.ids.size(); ++row) {
    for (std::size_t i = 0; i < columns.size(); ++i) {
      waiting_[ids[match.positions[row]]].push_back(
          {row, i < id ? i : i + 1, plan.contents[plan.is_by_row ? row : i]});
    }
  }
  note(fmt::format("Taking the form of {}: {}. {} chooses another", sample_.name,
                   in_words(plan, outputs, has_decisions_), OptionName("form")));
  if (match.counts_from_1)
    note(fmt::format("{} has no ids, so its examples are counted from 1, as in the sample", path));
  if (waiting_.size() < ids.size())
    note(fmt::format("The sample asks for {} of the {} examples", waiting_.size(), ids.size()));
}

void Submission::add(const Arrays& results) {
  for (std::int64_t example = 0; example < results["id"].elements(); ++example) {
    const auto wanted = waiting_.extract(results["id"].values<std::string>()[example]);
    for (const auto& [row, column, content] : wanted ? wanted.mapped() : std::vector<Cell>()) {
      const std::span<const float> values = outputs_.predicted(results, content.head, example);
      sample_.rows[row][column] = !content.unit ? outputs_.cell(values, names_[content.head])
                                  : has_decisions_
                                      ? std::to_string(decision_on(outputs_, values, *content.unit))
                                      : fmt::format("{}", values[*content.unit]);
    }
  }
}

std::vector<io::CsvRow> Submission::finish() && {
  if (!waiting_.empty()) {
    const auto& [id, cells] = *std::ranges::min_element(
        waiting_, {}, [](const auto& each) { return each.second[0].row; });
    fail(ErrorKind::bad_data, "{}: there is no prediction for \"{}\", which was skipped as bad.",
         Subject(fmt::format("{}: line {}", sample_.name, sample_.lines[cells[0].row])), id,
         Hint("Mend that example."));
  }
  sample_.rows.insert(sample_.rows.begin(), sample_.header);
  return std::move(sample_.rows);
}

}  // namespace lockstep::recipes
