#pragma once

#include <algorithm>

#include "lockstep/files.hpp"

namespace lockstep::test {

/// The cells under a name in a CSV file.
inline std::vector<std::string> column_of(const std::filesystem::path& file,
                                          const std::string& name) {
  const auto rows = read_csv(file);
  const auto place = std::ranges::find(rows[0], name) - rows[0].begin();
  std::vector<std::string> cells;
  for (const auto& row : std::span(rows).subspan(1)) cells.push_back(row.at(place));
  return cells;
}

}  // namespace lockstep::test
