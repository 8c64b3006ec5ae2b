// A report's section on a head of classes.
#include <fmt/core.h>

#include <cmath>
#include <map>

#include "html/html.hpp"
#include "recipes/report/findings.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_in_matrix = 30;
constexpr std::size_t most_in_table = 200;

struct Counts {
  std::vector<std::string> classes;
  /// The number of examples, by label and guess.
  std::map<std::pair<int, int>, std::int64_t> confusion{};
};

struct Tally {
  [[nodiscard]] std::int64_t errors() const { return labelled + guessed - 2 * hits; }

  std::int64_t hits = 0;
  std::int64_t labelled = 0;
  std::int64_t guessed = 0;
};

/// The classes that occur, in their own order; of too many, those in the most errors.
std::vector<int> chosen_classes(const std::map<int, Tally>& tallies, std::size_t most) {
  std::vector<int> numbers;
  numbers.reserve(tallies.size());
  for (const auto& [number, tally] : tallies) numbers.push_back(number);
  std::ranges::sort(numbers, {},
                    [&](int number) { return std::pair(-tallies.at(number).errors(), number); });
  numbers.resize(std::min(numbers.size(), most));
  std::ranges::sort(numbers);
  return numbers;
}

std::string heading(const std::string& title, std::size_t shown, std::size_t all) {
  const std::string part =
      fmt::format("<p>The {} of {} classes that are in the most errors.</p>", shown, all);
  return "<h3>" + title + "</h3>" + (shown < all ? part : "");
}

std::string class_table(const Counts& findings, const std::map<int, Tally>& tallies,
                        const std::string& unit) {
  std::vector<std::vector<std::string>> rows = {{"class", unit, "precision", "recall", "F1"}};
  for (const int number : chosen_classes(tallies, most_in_table)) {
    const auto& [hits, labelled, guessed] = tallies.at(number);
    rows.push_back({findings.classes[number], std::to_string(labelled), share_text(hits, guessed),
                    share_text(hits, labelled), share_text(2 * hits, labelled + guessed)});
  }
  return heading("Scores for each class", rows.size() - 1, tallies.size()) + html::table(rows);
}

std::string matrix(const Counts& findings, const std::map<int, Tally>& tallies) {
  const std::vector<int> numbers = chosen_classes(tallies, most_in_matrix);
  std::string text = R"(<div class="scroll"><table class="matrix"><tr><th>label ╲ guess</th>)";
  for (const int guess : numbers) {
    text += fmt::format(R"(<th scope="col">{}</th>)", html::escaped(findings.classes[guess]));
  }
  for (const int label : numbers) {
    text +=
        fmt::format("</tr>\n<tr><th scope=\"row\">{}</th>", html::escaped(findings.classes[label]));
    for (const int guess : numbers) {
      const auto cell = findings.confusion.find({label, guess});
      if (cell == findings.confusion.end()) {
        text += "<td></td>";
        continue;
      }
      const double share =
          static_cast<double>(cell->second) / static_cast<double>(tallies.at(label).labelled);
      text += fmt::format(R"td(<td style="background: rgb({} / {:.2f})">{}</td>)td",
                          label == guess ? "40 130 230" : "235 110 30",
                          0.1 + 0.5 * std::sqrt(share), cell->second);
    }
  }
  return heading("Confusion matrix", numbers.size(), tallies.size()) + text +
         "</tr></table></div>\n";
}

class ClassFindings final : public Findings {
 public:
  explicit ClassFindings(const std::vector<std::string>& classes) : counts_{classes} {}

  void add(const Case& each) override {
    const auto likeliest = std::ranges::max_element(each.predicted);
    const auto guess = static_cast<int>(likeliest - each.predicted.begin());
    const auto label = static_cast<int>(each.actual[0]);
    ++counts_.confusion[{label, guess}];
    if (guess == label) return;
    misses_.add(each, *likeliest, [&] {
      return Misses::Text{counts_.classes[label], counts_.classes[guess],
                          fmt::format("{:.0f}%", 100 * *likeliest),
                          static_cast<std::size_t>(guess)};
    });
  }

  std::string to_html(Pictures& pictures, const std::string& unit) const override {
    std::map<int, Tally> tallies;
    for (const auto& [cell, examples] : counts_.confusion) {
      tallies[cell.first].labelled += examples;
      tallies[cell.second].guessed += examples;
      if (cell.first == cell.second) tallies[cell.first].hits += examples;
    }
    return fmt::format("<div class=\"columns\"><div>{}</div><div>{}</div></div>\n{}",
                       class_table(counts_, tallies, unit), matrix(counts_, tallies),
                       misses_.to_html(pictures));
  }

 private:
  Counts counts_;
  Misses misses_{"The most confident mistakes", "probability"};
};

}  // namespace

std::unique_ptr<Findings> class_findings(const std::vector<std::string>& classes) {
  return std::make_unique<ClassFindings>(classes);
}

}  // namespace lockstep::recipes
