#include "recipes/ids.hpp"

#include <unordered_map>

#include "core/fail.hpp"
#include "data/sources/find_files.hpp"

namespace lockstep::recipes {

std::string IdSpelling::operator()(const std::string& id) const {
  std::string text = has_folders ? id : id.substr(id.find_last_of("/\\") + 1);
  if (!has_ending && data::has_image_name(text)) text.erase(text.rfind('.'));
  return text;
}

namespace {

IdMatch match_names(const std::vector<std::string>& wanted,
                    const std::vector<std::string>& examples) {
  IdMatch best{.positions = {}, .missing = std::ssize(wanted) + 1};
  // By the position of an example, that of another with the same id.
  std::unordered_map<std::int64_t, std::int64_t> twins;
  for (const IdSpelling spelling :
       {IdSpelling{true, true}, {true, false}, {false, true}, {false, false}}) {
    std::unordered_map<std::string, std::int64_t> known;
    std::unordered_map<std::int64_t, std::int64_t> own_twins;
    for (std::int64_t i = 0; i < std::ssize(examples); ++i) {
      const auto [first, is_new] = known.try_emplace(spelling(examples[i]), i);
      if (!is_new) own_twins[first->second] = i;
    }
    IdMatch match{.positions = {}, .spelling = spelling};
    for (const std::string& id : wanted) {
      const auto found = known.find(spelling(id));
      match.positions.push_back(found != known.end() ? found->second : -1);
    }
    match.missing = std::ranges::count(match.positions, -1);
    if (match.missing < best.missing)
      std::tie(best, twins) = std::pair(std::move(match), std::move(own_twins));
    if (best.missing == 0) break;
  }
  // Without its folder, one image must not stand for two that the file tells apart.
  std::unordered_map<std::int64_t, const std::string*> takers;
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    const std::int64_t position = best.positions[i];
    if (position < 0) continue;
    if (twins.contains(position)) {
      fail(ErrorKind::ambiguous, "the id \"{}\" could be \"{}\" or \"{}\".", wanted[i],
           examples[position], examples[twins[position]],
           Hint("Give data in which each id occurs once."));
    }
    if (const std::string& first = *takers.try_emplace(position, &wanted[i]).first->second;
        first != wanted[i]) {
      fail(ErrorKind::ambiguous, "the ids \"{}\" and \"{}\" could both be \"{}\".", first,
           wanted[i], examples[position], Hint("Give the folder that holds all of the images."));
    }
  }
  return best;
}

}  // namespace

IdMatch match_ids(const std::vector<std::string>& wanted, const std::vector<std::string>& examples,
                  bool may_be_numbered) {
  std::vector<std::string> from_1;
  for (std::size_t i = 0;
       may_be_numbered && i < examples.size() && examples[i] == std::to_string(i); ++i) {
    from_1.push_back(std::to_string(i + 1));
  }
  IdMatch match = match_names(wanted, examples);
  if (from_1.size() < examples.size() || std::ranges::count(wanted, "0") > 0) return match;
  if (match.missing == 0) {
    fail(ErrorKind::ambiguous,
         "the examples have no ids, and the numbers that stand for them, such as {}, could count "
         "from 0 or from 1.",
         wanted[0],
         Hint("Give a file with a row for each example, or name the ids with {}.",
              OptionName("id", "NAME")));
  }
  IdMatch shifted = match_names(wanted, from_1);
  shifted.counts_from_1 = true;
  return shifted.missing == 0 ? shifted : match;
}

}  // namespace lockstep::recipes
