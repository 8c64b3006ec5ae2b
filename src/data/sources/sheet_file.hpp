#pragma once

#include <memory>

#include "io/csv_file.hpp"

namespace lockstep::data {

using SheetFile = std::shared_ptr<const io::CsvFile>;

/// A CSV file, or one that can be read as such: JSON Lines, or lines of an image's path and its
/// label with a space between them.
SheetFile read_sheet(const std::filesystem::path& path);

}  // namespace lockstep::data
