// Confident learning (Northcutt et al. 2021, arXiv:1911.00068). A label is suspect if the model
// prefers another class, and is as sure of that one as it is on average of the examples that have
// it.
#include "recipes/insight/suspect_labels.hpp"

#include <ranges>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/csv_writer.hpp"
#include "io/own_files.hpp"
#include "recipes/option_values.hpp"
#include "recipes/run.hpp"

namespace lockstep::recipes {

std::vector<Suspect> find_suspects(const Heads& heads, const Cases& cases) {
  struct Confidence {
    double sum = 0;
    std::int64_t examples = 0;
  };
  struct Mistake {
    Suspect suspect;
    const Confidence* usual;
    float margin;
  };
  std::vector<std::vector<Confidence>> confidences;
  for (const auto& [head, classes] : heads) confidences.emplace_back(classes.size());
  std::vector<Mistake> mistakes;
  cases.for_each([&](const Case& each) {
    const auto label = static_cast<std::size_t>(each.actual[0]);
    confidences[each.head][label].sum += each.predicted[label];
    ++confidences[each.head][label].examples;
    const auto best = std::ranges::max_element(each.predicted);
    if (*best <= each.predicted[label]) return;
    const auto& [head, classes] = *std::next(heads.begin(), static_cast<std::ptrdiff_t>(each.head));
    const auto guess = best - each.predicted.begin();
    mistakes.push_back({{{each.id, head, classes[label], classes[guess], *best}, each.position},
                        &confidences[each.head][guess],
                        *best - each.predicted[label]});
  });
  std::ranges::stable_sort(mistakes, std::greater(), &Mistake::margin);
  std::vector<Suspect> suspects;
  for (const auto& [suspect, usual, margin] : mistakes) {
    if (suspect.found.probability * static_cast<double>(usual->examples) >= usual->sum)
      suspects.push_back(suspect);
  }
  return suspects;
}

void write_suspects(const RunFolder& folder, const std::vector<Suspect>& suspects) {
  Rows rows = {{"id", "head", "label", "suggestion", "probability"}};
  for (const auto& [found, position] : suspects) {
    rows.push_back({found.id, found.head, found.label, found.suggestion,
                    fmt::format("{:.4f}", found.probability)});
  }
  write_csv(folder.suspect_labels(), rows);
}

std::vector<SuspectLabel> Run::suspect_labels(Location where) const {
  const CallSite site(where);
  const std::filesystem::path file = RunFolder(folder()).suspect_labels();
  if (!io::is_taken(file)) {
    fail(ErrorKind::usage, "{} has no list of suspect labels.", Subject(folder()),
         Hint("Train a run of classes with {}.", OptionName("folds")));
  }
  const Rows rows = io::read_csv_exact(file);
  std::vector<SuspectLabel> found;
  for (const auto& row : rows | std::views::drop(1)) {
    const std::optional<double> probability =
        row.size() == 5 ? as_number<double>(row[4]) : std::nullopt;
    if (!probability)
      fail(ErrorKind::bad_data, "{} is damaged.", Subject(file), Hint("Copy it again."));
    const auto text = [&](int column) { return io::unguarded_cell(row[column]); };
    found.push_back({text(0), text(1), text(2), text(3), *probability});
  }
  return found;
}

}  // namespace lockstep::recipes
