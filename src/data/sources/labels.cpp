#include "data/sources/labels.hpp"

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "core/fail.hpp"

namespace lockstep::data {
namespace {

std::optional<std::int64_t> as_integer(const std::string& text) {
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

void sort_classes(std::vector<std::string>& classes) {
  const auto is_integer = [](const std::string& name) { return as_integer(name).has_value(); };
  const bool numeric = std::ranges::all_of(classes, is_integer);
  std::ranges::sort(classes, {}, [numeric](const std::string& name) {
    return std::pair(numeric ? *as_integer(name) : 0, std::string_view(name));
  });
}

}  // namespace

Labels number_labels(std::int64_t count, const TextOfExample& label_of,
                     const TextOfExample& describe, const std::vector<std::string>& classes) {
  // A map's values stay where they are, so an example can point at a number that is settled later.
  std::unordered_map<std::string, std::int32_t> numbers;
  for (const std::string& name : classes) {
    if (!numbers.emplace(name, 0).second) fail("the class \"{}\" is listed twice.", name);
  }
  Labels labels{.classes = classes, .numbers = Array(i32, {count})};
  std::vector<const std::int32_t*> number_of(count);
  for (std::int64_t position = 0; position < count; ++position) {
    const auto [entry, is_new] = numbers.try_emplace(label_of(position));
    if (is_new && !classes.empty()) {
      fail(ErrorKind::bad_data,
           "{} has the label \"{}\", which is not among the training classes: {}.",
           Subject(describe(position)), entry->first, quoted_list(classes),
           Hint("Use data whose labels are spelled as in training."));
    }
    if (is_new) labels.classes.push_back(entry->first);
    number_of[position] = &entry->second;
  }
  if (classes.empty()) sort_classes(labels.classes);
  std::int32_t next = 0;
  for (const std::string& name : labels.classes) numbers[name] = next++;
  std::ranges::transform(number_of, labels.numbers.mutable_values<std::int32_t>().begin(),
                         [](const std::int32_t* number) { return *number; });
  return labels;
}

}  // namespace lockstep::data
