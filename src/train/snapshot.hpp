#pragma once

#include <string_view>

#include "lockstep/checkpoints.hpp"

// Tracked things as the arrays of a checkpoint. docs/formats.md lists their names.
namespace lockstep {

Arrays take_snapshot(const Named<Tracked>& tracked);

/// Sets all of them, or on an error none.
void apply_snapshot(const Named<Tracked>& tracked, const Arrays& snapshot);

/// Text as `u8` and back, since a checkpoint holds only numbers.
Array from_text(std::string_view text);
std::string to_text(const Array& array);

/// Adds entries with a prefix before their names, and finds them again without it.
void add_under(Arrays& all, const std::string& prefix, const Arrays& entries);
Arrays entries_under(const Arrays& all, const std::string& prefix);

}  // namespace lockstep
