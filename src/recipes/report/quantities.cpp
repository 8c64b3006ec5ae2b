// A report's section on a regression.
#include <fmt/core.h>

#include <cmath>
#include <numeric>

#include "data/orders.hpp"
#include "html/html.hpp"
#include "recipes/report/findings.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_plots = 12;
constexpr std::size_t most_points = 1000;

/// To four digits, and without an exponent where it is large.
std::string number_text(double value) {
  return std::abs(value) >= 1000 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

struct Target {
  [[nodiscard]] std::vector<std::string> scores() const {
    const auto count = static_cast<double>(actual.size());
    const double mean = std::accumulate(actual.begin(), actual.end(), 0.0) / count;
    double spread = 0;
    double squares = 0;
    double sizes = 0;
    double total = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
      const double error = predicted[i] - actual[i];
      spread += std::pow(actual[i] - mean, 2);
      squares += error * error;
      sizes += std::abs(error);
      total += error;
    }
    return {name,
            number_text(std::sqrt(squares / count)),
            number_text(sizes / count),
            spread > 0 ? fmt::format("{:.3f}", 1 - squares / spread) : "–",
            number_text(total / count),
            number_text(std::sqrt(spread / count))};
  }

  [[nodiscard]] std::string plot() const {
    data::Positions shown = data::random_order(std::ssize(actual), Random(0));
    shown.resize(std::min(shown.size(), most_points));
    std::vector<double> x;
    std::vector<double> y;
    for (const std::int64_t i : shown) {
      x.push_back(actual[i]);
      y.push_back(predicted[i]);
    }
    return html::parity_plot(name, x, y);
  }

  std::string name;
  double deviation;
  std::vector<double> actual{};
  std::vector<double> predicted{};
};

class QuantityFindings final : public Findings {
 public:
  QuantityFindings(const std::vector<std::string>& names, std::span<const float> deviations) {
    for (std::size_t i = 0; i < names.size(); ++i) targets_.push_back({names[i], deviations[i]});
  }

  void add(const Case& each) override {
    const auto badness = [&](std::size_t i) {
      return std::abs(each.predicted[i] - each.actual[i]) / targets_[i].deviation;
    };
    std::size_t worst = 0;
    for (std::size_t i = 0; i < targets_.size(); ++i) {
      targets_[i].actual.push_back(each.actual[i]);
      targets_[i].predicted.push_back(each.predicted[i]);
      if (badness(i) > badness(worst)) worst = i;
    }
    misses_.add(each, badness(worst), [&] {
      const double error = each.predicted[worst] - each.actual[worst];
      return Misses::Text{
          (targets_.size() > 1 ? targets_[worst].name + " " : "") + number_text(each.actual[worst]),
          number_text(each.predicted[worst]), (error > 0 ? "+" : "") + number_text(error), worst};
    });
  }

  std::string to_html(Pictures& pictures, const std::string& /*unit*/) const override {
    std::vector<std::vector<std::string>> rows = {
        {"target", "RMSE", "MAE", "R²", "mean error", "RMSE of the mean alone"}};
    std::string plots;
    for (const Target& target : targets_) {
      rows.push_back(target.scores());
      if (rows.size() <= 1 + most_plots) plots += target.plot();
    }
    return fmt::format(
        "<h3>Scores for each target</h3>{}<h3>Predicted against true</h3>{}<div "
        "class=\"charts\">\n{}</div>\n{}",
        html::table(rows),
        targets_[0].actual.size() > most_points
            ? fmt::format("<p>For {} of them, drawn at random.</p>", most_points)
            : "",
        plots, misses_.to_html(pictures));
  }

 private:
  std::vector<Target> targets_;
  Misses misses_{"The worst misses", "error"};
};

}  // namespace

std::unique_ptr<Findings> quantity_findings(const std::vector<std::string>& targets,
                                            std::span<const float> deviations) {
  return std::make_unique<QuantityFindings>(targets, deviations);
}

}  // namespace lockstep::recipes
