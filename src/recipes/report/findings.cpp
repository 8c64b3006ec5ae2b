#include "recipes/report/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "html/html.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_misses = 24;

}  // namespace

std::string share_text(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? "–"
                    : fmt::format("{:.3f}", static_cast<double>(part) / static_cast<double>(whole));
}

void Misses::add(const Case& each, double badness, const std::function<Text()>& describe) {
  const auto place = std::ranges::upper_bound(worst_, badness, std::greater(), &Miss::badness);
  if (place - worst_.begin() == most_misses) return;
  const Text text = describe();
  worst_.insert(place, {each.id,
                        each.position,
                        badness,
                        text,
                        {each.head, static_cast<std::int32_t>(text.unit), each.fold}});
  if (worst_.size() > most_misses) worst_.pop_back();
}

std::string Misses::to_html(Pictures& pictures) const {
  const std::string heading = "<h3>" + title_ + "</h3>";
  if (worst_.empty()) return heading + "<p>There are none.</p>\n";
  // Fold by fold, so that each one's model is loaded once.
  std::multimap<int, std::size_t> by_fold;
  for (std::size_t i = 0; i < worst_.size(); ++i) by_fold.emplace(worst_[i].claim.fold, i);
  std::vector<std::string> shown(worst_.size());
  for (const auto& [fold, i] : by_fold)
    shown[i] = pictures.of(worst_[i].position, worst_[i].id, worst_[i].claim);

  std::vector<std::vector<std::string>> rows = {{"id", "label", "taken for", measure_}};
  std::string figures;
  for (std::size_t i = 0; i < worst_.size(); ++i) {
    const auto& [actual, predicted, figure, unit] = worst_[i].text;
    rows.push_back({worst_[i].id, actual, predicted, figure});
    figures += fmt::format(
        "<figure>{}<figcaption><b>{}</b> taken for <b>{}</b>, {}<br>{}</figcaption></figure>\n",
        shown[i], html::escaped(actual), html::escaped(predicted), html::escaped(figure),
        html::escaped(worst_[i].id));
  }
  if (shown[0].empty()) return heading + html::table(rows);
  return heading + "<p>Beside each image, the bright parts are what the model went by.</p>\n" +
         "<div class=\"gallery pairs\">\n" + figures + "</div>\n";
}

}  // namespace lockstep::recipes
