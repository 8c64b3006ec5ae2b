#include "recipes/report/findings.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "html/html.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_misses = 24;
constexpr std::int64_t thumbnail_width = 128;

Array thumbnail_of(const Array& pixels) {
  const std::int64_t height =
      std::clamp<std::int64_t>(thumbnail_width * pixels.shape()[0] / pixels.shape()[1], 1, 256);
  return image::convert(pixels, {.size = {height, thumbnail_width}});
}

}  // namespace

std::string share_text(std::int64_t part, std::int64_t whole) {
  return whole == 0 ? "–"
                    : fmt::format("{:.3f}", static_cast<double>(part) / static_cast<double>(whole));
}

void Misses::add(const Case& each, double badness, const std::function<Text()>& describe) {
  const auto place = std::ranges::upper_bound(worst_, badness, std::greater(), &Miss::badness);
  if (place - worst_.begin() == most_misses) return;
  worst_.insert(place, {each.id, each.position, badness, describe()});
  if (worst_.size() > most_misses) worst_.pop_back();
}

std::string Misses::to_html(const data::Dataset& pictured) const {
  const std::string heading = "<h3>" + title_ + "</h3>";
  if (worst_.empty()) return heading + "<p>There are none.</p>\n";
  std::vector<std::vector<std::string>> rows = {{"id", "label", "taken for", measure_}};
  std::string figures;
  for (const auto& [id, position, badness, text] : worst_) {
    rows.push_back({id, text.actual, text.predicted, text.figure});
    const Arrays example = pictured.example(position);
    if (!example.contains("image")) continue;
    figures += fmt::format(
        "<figure>{}<figcaption><b>{}</b> taken for <b>{}</b>, {}<br>{}</figcaption></figure>\n",
        html::picture(image::encode_jpeg(thumbnail_of(example["image"]), 85), id),
        html::escaped(text.actual), html::escaped(text.predicted), html::escaped(text.figure),
        html::escaped(id));
  }
  return heading +
         (figures.empty() ? html::table(rows) : "<div class=\"gallery\">\n" + figures + "</div>\n");
}

}  // namespace lockstep::recipes
