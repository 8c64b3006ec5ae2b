#include "tune/page.hpp"

#include <fmt/core.h>

#include <charconv>
#include <cmath>

#include "html/html.hpp"
#include "tune/table.hpp"

namespace lockstep::tune {
namespace {

using Status = Outcome::Status;

/// About as many letters as fit along a plot's axis.
constexpr std::size_t letters_on_an_axis = 40;
constexpr int ticks_of_an_interval = 4;

/// Where a parameter's values lie across a plot, from 0 to 1. A list's are spaced evenly.
class Axis {
 public:
  explicit Axis(const Range& range) : range_(range) {}

  [[nodiscard]] double place(const std::string& value, std::int64_t trial) const {
    if (range_.kind == Range::Kind::list) {
      // Trials with one value are spread a little, so that those with one score all show.
      const auto position =
          std::ranges::find(range_.list, value, &Value::text) - range_.list.begin();
      return slot(static_cast<double>(position) + Random(trial).uniform(-0.15, 0.15));
    }
    double number = range_.low;
    std::from_chars(value.data(), value.data() + value.size(), number);
    return (warped(number) - warped(range_.low)) / (warped(range_.high) - warped(range_.low));
  }

  [[nodiscard]] std::vector<html::Tick> ticks() const {
    return range_.kind == Range::Kind::list ? list_ticks() : interval_ticks();
  }

 private:
  [[nodiscard]] bool is_logarithmic() const { return range_.kind == Range::Kind::log_uniform; }
  [[nodiscard]] double warped(double x) const { return is_logarithmic() ? std::log(x) : x; }
  [[nodiscard]] double slot(double position) const {
    return (position + 0.5) / static_cast<double>(range_.list.size());
  }

  [[nodiscard]] std::vector<html::Tick> list_ticks() const {
    std::size_t letters = 0;
    for (const Value& value : range_.list) letters += shortened(value.text).size() + 1;
    std::vector<html::Tick> all;
    for (std::size_t i = 0; i < range_.list.size(); i += 1 + letters / letters_on_an_axis) {
      all.push_back({slot(static_cast<double>(i)), shortened(range_.list[i].text)});
    }
    return all;
  }

  [[nodiscard]] std::vector<html::Tick> interval_ticks() const {
    std::vector<html::Tick> all;
    for (int i = 0; i <= ticks_of_an_interval; ++i) {
      const double share = static_cast<double>(i) / ticks_of_an_interval;
      const double x = std::lerp(warped(range_.low), warped(range_.high), share);
      all.push_back({share, fmt::format("{:.3g}", is_logarithmic() ? std::exp(x) : x)});
    }
    return all;
  }

  const Range& range_;
};

std::string plot(const std::string& name, const Range& range, const std::string& metric,
                 const Results& results) {
  const Axis axis(range);
  std::vector<html::Line> groups = {{"best", {}, {}}, {"done", {}, {}}, {"fewer epochs", {}, {}}};
  for (const Outcome& trial : results.trials) {
    const double* score = trial.scores.find(metric);
    if (score == nullptr) continue;
    const bool is_first = &trial == results.trials.data();
    html::Line& group = groups[trial.status != Status::done ? 2 : is_first ? 0 : 1];
    group.x.push_back(axis.place(trial.parameters[name], trial.number));
    group.y.push_back(*score);
  }
  return html::scatter(metric, name, axis.ticks(), groups);
}

std::string summary(const std::string& metric, const Results& results) {
  double seconds = 0;
  for (const Outcome& trial : results.trials) seconds += trial.seconds;
  std::string text =
      fmt::format("<p>{} trials took {}.</p>\n", results.trials.size(), html::as_time(seconds));
  const Outcome& first = results.trials.front();
  if (first.status != Status::done || !first.scores.contains(metric)) return text;
  Named<std::string> figures = {{"best trial", std::to_string(first.number)},
                                {"best " + metric, shortened(Value(first.scores[metric]).text)}};
  for (const auto& [name, value] : first.parameters) figures.set(name, shortened(value));
  return text + html::headline(figures);
}

std::string failures(const Results& results) {
  std::string text;
  for (const Outcome& trial : results.trials) {
    if (trial.status != Status::failed) continue;
    text += fmt::format("<p>Trial {}: {}</p>\n", trial.number, html::escaped(trial.error));
  }
  return text.empty() ? text : "<h2>Failures</h2>\n" + text;
}

}  // namespace

std::string make_page(const std::string& title, const Space& space, const std::string& metric,
                      const Results& results) {
  std::string body = summary(metric, results) + "<h2>Parameters</h2><div class=\"charts\">\n";
  for (const auto& [name, range] : space) body += plot(name, range, metric, results);
  body += "</div>\n<h2>Trials, the best first</h2>\n" + html::table(rounded_rows(results));
  return html::page(title, body + failures(results));
}

}  // namespace lockstep::tune
