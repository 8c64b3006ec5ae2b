#pragma once

#include "lockstep/tune.hpp"

// A scan's trials as rows of text, of which the first is the header.
namespace lockstep::tune {

using Rows = std::vector<std::vector<std::string>>;

/// Whether trials.csv has a column of this name, whatever the space.
bool is_own_column(std::string_view name);

/// For trials.csv: in the order of their numbers, with every digit, and with no timings, so that a
/// rerun gives the same file.
Rows exact_rows(const Results& results);
/// For people: the best first, and rounded.
Rows rounded_rows(const Results& results);

/// A long fraction is cut to four digits, and any other value stays as it is.
std::string shortened(const std::string& value);
std::string first_line(const std::string& text);

}  // namespace lockstep::tune
