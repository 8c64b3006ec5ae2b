#include "tune/table.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <ostream>

#include "lockstep/logging.hpp"

namespace lockstep::tune {
namespace {

constexpr std::array status_names = {"done", "paused", "stopped", "failed"};

/// The columns that both forms of the table have.
class Columns {
 public:
  explicit Columns(const std::vector<Outcome>& trials) {
    for (const Outcome& trial : trials) {
      for (const std::string& name : trial.parameters.names()) parameters_.set(name, name);
      for (const std::string& name : trial.scores.names()) {
        // "loss" may well be both a parameter and a score.
        const bool is_taken = trial.parameters.contains(name) || is_own_column(name);
        scores_.set(name, is_taken ? name + "_score" : name);
      }
    }
  }

  [[nodiscard]] std::vector<std::string> header() const {
    std::vector<std::string> row = parameters_.names();
    row.insert(row.begin(), "trial");
    row.emplace_back("status");
    for (const auto& [score, column] : scores_) row.push_back(column);
    return row;
  }

  [[nodiscard]] std::vector<std::string> cells(const Outcome& trial, bool is_exact) const {
    std::vector<std::string> row = {std::to_string(trial.number)};
    for (const std::string& name : parameters_.names()) {
      row.push_back(is_exact ? trial.parameters[name] : shortened(trial.parameters[name]));
    }
    row.emplace_back(status_names.at(static_cast<std::size_t>(trial.status)));
    for (const std::string& name : scores_.names()) {
      const double* score = trial.scores.find(name);
      const std::string exact = score != nullptr ? Value(*score).text : "";
      row.push_back(is_exact ? exact : shortened(exact));
    }
    return row;
  }

 private:
  Named<std::string> parameters_;
  /// By score, its column.
  Named<std::string> scores_;
};

}  // namespace

bool is_own_column(std::string_view name) {
  constexpr std::array own = {"trial", "status", "round", "threads", "error"};
  return std::ranges::find(own, name) != own.end();
}

std::string shortened(const std::string& value) {
  constexpr std::size_t longest_kept = 6;
  double number = 0;
  const auto [end, error] = std::from_chars(value.data(), value.data() + value.size(), number);
  const bool is_fraction = error == std::errc() && end == value.data() + value.size() &&
                           value.find('.') != std::string::npos;
  return is_fraction && value.size() > longest_kept ? fmt::format("{:#.4g}", number) : value;
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

Rows exact_rows(const Results& results) {
  std::vector<Outcome> trials = results.trials;
  std::ranges::sort(trials, {}, &Outcome::number);
  const Columns columns(trials);
  Rows rows = {columns.header()};
  rows[0].insert(rows[0].end(), {"round", "threads", "error"});
  for (const Outcome& trial : trials) {
    std::vector<std::string>& row = rows.emplace_back(columns.cells(trial, true));
    row.insert(row.end(), {std::to_string(trial.round), std::to_string(trial.threads),
                           first_line(trial.error)});
  }
  return rows;
}

Rows rounded_rows(const Results& results) {
  const Columns columns(results.trials);
  Rows rows = {columns.header()};
  rows[0].emplace_back("seconds");
  for (const Outcome& trial : results.trials) {
    rows.emplace_back(columns.cells(trial, false)).push_back(fmt::format("{:.2f}", trial.seconds));
  }
  return rows;
}

std::ostream& operator<<(std::ostream& out, const Results& results) {
  Rows rows = rounded_rows(results);
  for (std::vector<std::string>& row : rows) std::ranges::transform(row, row.begin(), printable);
  std::vector<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const std::vector<std::string>& row : rows) {
    for (std::size_t i = 0; i + 1 < row.size(); ++i)
      out << fmt::format("{:{}}  ", row[i], widths[i]);
    out << row.back() << '\n';
  }
  return out;
}

}  // namespace lockstep::tune
