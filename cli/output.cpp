#include "output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

namespace lockstep::cli {

void note(const std::string& line) { std::fputs((line + "\n").c_str(), stderr); }

void print_json(const nlohmann::ordered_json& json) {
  // What `printable` writes is an escape in JSON too.
  fmt::print("{}\n",
             printable(json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace)));
}

void print_results(const Scores& results, bool json) {
  constexpr std::string_view counts[] = {"examples", "records",     "bad",   "shards", "skipped",
                                         "replicas", "collectives", "index", "queries"};
  std::string text;
  for (const auto& [name, value] : results) {
    if (json) {
      text += fmt::format("{}{}: {}", text.empty() ? "" : ", ",
                          printable(nlohmann::json(name).dump(
                              -1, ' ', false, nlohmann::json::error_handler_t::replace)),
                          std::isfinite(value) ? fmt::format("{}", value) : "null");
    } else {
      const bool is_count = std::ranges::count(counts, name) > 0;
      text += fmt::format("{} {:.{}f}\n", printable(name), value, is_count ? 0 : 4);
    }
  }
  fmt::print("{}", json ? "{" + text + "}\n" : text);
}

void print_matches(const recipes::Matches& matches, bool json) {
  constexpr std::int64_t most_printed = 5;
  if (!json) {
    const std::vector<std::vector<std::string>> rows = matches.table(most_printed);
    for (const auto& row : std::span(rows).subspan(1))
      fmt::print("{}: {}\n", printable(row[0]), printable(row[1]));
    return print_results(matches.scores, false);
  }
  using Json = nlohmann::ordered_json;
  Json all = {{"index", std::llround(matches.scores["index"])},
              {"queries", matches.queries.size()}};
  for (const auto& [name, value] : matches.scores) all.emplace(name, value);
  for (std::size_t query = 0; query < matches.queries.size(); ++query) {
    all["matches"].push_back({{"id", matches.queries[query]}, {"images", matches.found[query]}});
  }
  print_json(all);
}

}  // namespace lockstep::cli
