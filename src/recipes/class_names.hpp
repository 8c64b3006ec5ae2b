#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace lockstep::recipes {

/// A name for each of `labels`. The file has a line for each numbered class, or pairs of a label
/// and its name: as lines, as CSV or as a JSON object.
std::vector<std::string> read_class_names(const std::filesystem::path& file,
                                          const std::vector<std::string>& labels);

}  // namespace lockstep::recipes
