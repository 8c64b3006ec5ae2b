#include "data/sources/names.hpp"

namespace lockstep::data {

std::vector<std::string> words_in(std::string_view name) {
  const auto is_upper = [](char c) { return c >= 'A' && c <= 'Z'; };
  const auto is_lower = [](char c) { return (c >= 'a' && c <= 'z') || (c & 0x80) != 0; };
  std::vector<std::string> words;
  char last = ' ';
  for (const char c : name) {
    if (is_upper(c) || is_lower(c)) {
      if (!is_upper(last) && (!is_lower(last) || is_upper(c))) words.emplace_back();
      words.back() += is_upper(c) ? static_cast<char>(c - 'A' + 'a') : c;
    }
    last = c;
  }
  return words;
}

bool has_word(std::string_view name, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words_in(name),
                             [&](const std::string& word) { return is_one_of(word, words); });
}

SplitKind split_in(std::string_view name) {
  SplitKind split = SplitKind::none;
  for (std::string_view word : words_in(name)) {
    for (const std::string_view ending : {"set", "data"}) {
      if (word.ends_with(ending)) word.remove_suffix(ending.size());
    }
    if (is_one_of(word, {"train", "training", "trainval"})) split = SplitKind::training;
    if (is_one_of(word, {"val", "valid", "validation", "dev", "eval", "evaluation"})) {
      split = SplitKind::validation;
    }
    if (is_one_of(word, {"test", "testing", "holdout", "submission"})) split = SplitKind::test;
    if (is_one_of(word, {"pred", "predict", "prediction", "unlabeled", "unlabelled", "extra"})) {
      split = SplitKind::other;
    }
  }
  return split;
}

bool names_a_container(std::string_view name) {
  return has_word(name, {"images", "imgs", "img", "image", "photos", "pictures", "jpeg", "jpg",
                         "png", "data", "dataset", "batch", "part", "shard", "chunk", "fold"});
}

}  // namespace lockstep::data
