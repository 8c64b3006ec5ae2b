#pragma once

#include <algorithm>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

// What the names of files, folders and columns say.
namespace lockstep::data {

inline bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

/// In lower case: "train" and "labels" for "trainLabels_2".
std::vector<std::string> words_in(std::string_view name);
bool has_word(std::string_view name, std::initializer_list<std::string_view> words);

/// `other` is a split that is neither trained nor scored on, such as "unlabeled".
enum class SplitKind : std::uint8_t { none, training, validation, test, other };

/// By the last of its words that names one.
SplitKind split_in(std::string_view name);

/// Whether a folder's name says only that it holds images, or a part of them.
bool names_a_container(std::string_view name);

}  // namespace lockstep::data
