#pragma once

#include <optional>
#include <string_view>

/// Numbers as people write them in a table's cells.
namespace lockstep::io {

/// The finite number in a cell whose decimal mark is '.' or ','. The other mark, a space or an
/// apostrophe may group the thousands.
std::optional<double> parse_number(std::string_view cell, char decimal_mark);

/// Whether a cell is a number with either mark.
bool is_number(std::string_view cell);

}  // namespace lockstep::io
