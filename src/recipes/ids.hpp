#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Finds examples by ids that a file spells in its own way: "abc" for "test/a/abc.jpg".
namespace lockstep::recipes {

/// How much of an image's path an id has.
struct IdSpelling {
  [[nodiscard]] std::string operator()(const std::string& id) const;

  bool has_folders = true;
  bool has_ending = true;
};

struct IdMatch {
  /// For each wanted id, its place among the examples', or -1.
  std::vector<std::int64_t> positions;
  std::int64_t missing = 0;
  /// The fullest under which the most are found.
  IdSpelling spelling{};
  bool counts_from_1 = false;
};

/// It is an error if a wanted id could be that of several examples. Examples that have no ids are
/// numbered from 0. Where they `may_be_numbered`, the first or the last wanted number has to show
/// whether they count from 0 or from 1.
IdMatch match_ids(const std::vector<std::string>& wanted, const std::vector<std::string>& examples,
                  bool may_be_numbered = false);

}  // namespace lockstep::recipes
