#pragma once

#include "io/csv_writer.hpp"
#include "recipes/ids.hpp"

namespace lockstep::recipes {

/// A sample submission: a header, and a row for each id that wants an answer.
struct Sample {
  explicit Sample(const std::filesystem::path& path);

  [[nodiscard]] std::vector<std::string> column(std::size_t number) const;
  /// The first that has no cell twice.
  [[nodiscard]] std::size_t id_column() const;
  /// Fails, naming the first, if `match` lacks any of its rows. `wanted` are their ids.
  void require_all(const IdMatch& match, const std::vector<std::string>& wanted,
                   const std::vector<std::string>& examples, const std::string& data) const;

  std::string name;
  io::CsvRow header;
  std::vector<io::CsvRow> rows;
  std::vector<std::int64_t> lines;
};

}  // namespace lockstep::recipes
