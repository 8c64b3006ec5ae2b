// A report's section on tags.
#include <fmt/format.h>

#include "html/html.hpp"
#include "recipes/report/findings.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_in_table = 200;

class TagFindings final : public Findings {
 public:
  explicit TagFindings(Outputs outputs) : outputs_(std::move(outputs)), tallies_(tags().size()) {}

  void add(const Case& each) override {
    std::vector<bool> is_said(tallies_.size());
    for (const std::size_t tag : outputs_.chosen(each.predicted)) is_said[tag] = true;
    std::vector<std::string_view> actual;
    std::vector<std::string_view> predicted;
    // The probability that was given to the worst of its wrong answers.
    float confidence = -1;
    std::size_t worst = 0;
    for (std::size_t i = 0; i < tallies_.size(); ++i) {
      const bool is_yes = each.actual[i] > 0;
      if (is_yes) actual.emplace_back(tags()[i]);
      if (is_said[i]) predicted.emplace_back(tags()[i]);
      tallies_[i].labelled += is_yes ? 1 : 0;
      tallies_[i].guessed += is_said[i] ? 1 : 0;
      tallies_[i].hits += is_yes && is_said[i] ? 1 : 0;
      const float of_wrong_answer = is_yes ? 1 - each.predicted[i] : each.predicted[i];
      if (is_yes == is_said[i] || of_wrong_answer <= confidence) continue;
      confidence = of_wrong_answer;
      worst = i;
    }
    if (confidence < 0) return;
    const auto listed = [](const auto& names) {
      return names.empty() ? "no tag" : fmt::format("{}", fmt::join(names, " + "));
    };
    misses_.add(each, confidence, [&] {
      return Misses::Text{listed(actual), listed(predicted),
                          fmt::format("{:.0f}%", 100 * confidence), worst};
    });
  }

  std::string to_html(Pictures& pictures, const std::string& unit) const override {
    const std::vector<float>& thresholds = outputs_.scoring.thresholds;
    std::vector<std::pair<std::int64_t, std::size_t>> shown;
    shown.reserve(tallies_.size());
    for (std::size_t i = 0; i < tallies_.size(); ++i) shown.emplace_back(-tallies_[i].labelled, i);
    std::ranges::sort(shown);
    shown.resize(std::min(shown.size(), most_in_table));
    std::vector<std::vector<std::string>> rows = {
        {"tag", unit, "threshold", "precision", "recall", "F1"}};
    for (const auto& [rank, i] : shown) {
      const auto& [hits, labelled, guessed] = tallies_[i];
      rows.push_back({tags()[i], std::to_string(labelled),
                      fmt::format("{:.2f}", thresholds.empty() ? 0.5 : thresholds[i]),
                      share_text(hits, guessed), share_text(hits, labelled),
                      share_text(2 * hits, labelled + guessed)});
    }
    return fmt::format("<h3>Scores for each tag</h3><p>{}{}</p>{}{}",
                       shown.size() < tallies_.size()
                           ? fmt::format("The {} commonest of {}. ", shown.size(), tallies_.size())
                           : "The commonest first. ",
                       thresholds.empty() ? ""
                                          : "The thresholds were chosen on these predictions, "
                                            "which flatters this table a little. The "
                                            "scores above it are at 0.5.",
                       html::table(rows), misses_.to_html(pictures));
  }

 private:
  struct Tally {
    std::int64_t hits = 0;
    std::int64_t labelled = 0;
    std::int64_t guessed = 0;
  };

  [[nodiscard]] const std::vector<std::string>& tags() const {
    return outputs_.heads.begin()->second;
  }

  Outputs outputs_;
  std::vector<Tally> tallies_;
  Misses misses_{"The most confident mistakes", "probability"};
};

}  // namespace

std::unique_ptr<Findings> tag_findings(const Outputs& outputs) {
  return std::make_unique<TagFindings>(outputs);
}

}  // namespace lockstep::recipes
