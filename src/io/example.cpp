#include "io/example.hpp"

#include <algorithm>

#include "example.pb.h"
#include "io/tfrecord.hpp"

namespace lockstep::io {
namespace {

template <class T, class List>
Array take_values(List& list) {
  Array array(dtype_of<T>(), list.size() == 1 ? Shape{} : Shape{list.size()});
  std::move(list.begin(), list.end(), array.mutable_values<T>().begin());
  return array;
}

Array take_feature(wire::Feature& feature) {
  switch (feature.kind_case()) {
    case wire::Feature::kStrings:
      return take_values<std::string>(*feature.mutable_strings()->mutable_values());
    case wire::Feature::kFloats:
      return take_values<float>(*feature.mutable_floats()->mutable_values());
    case wire::Feature::kIntegers:
      return take_values<std::int64_t>(*feature.mutable_integers()->mutable_values());
    case wire::Feature::KIND_NOT_SET: break;
  }
  return {};
}

void put_feature(const Array& array, wire::Feature& feature) {
  if (array.dtype() == bytes) {
    wire::Strings& list = *feature.mutable_strings();
    for (const std::string& value : array.values<std::string>()) list.add_values(value);
  } else if (array.dtype() == u8) {
    feature.mutable_strings()->add_values(array.memory().data(), array.memory().size());
  } else if (array.dtype() == f32) {
    feature.mutable_floats()->mutable_values()->Add(array.values().begin(), array.values().end());
  } else {
    const Array wide = array.cast(i64);
    const auto values = wide.values<std::int64_t>();
    feature.mutable_integers()->mutable_values()->Add(values.begin(), values.end());
  }
}

}  // namespace

std::string serialize_example(const Arrays& features) {
  wire::Example example;
  for (const auto& [name, array] : features) {
    wire::Entry& entry = *example.mutable_features()->add_entries();
    entry.set_name(name);
    put_feature(array, *entry.mutable_feature());
  }
  check_record_size(example.ByteSizeLong());
  return example.SerializeAsString();
}

bool is_sequence_example(std::string_view record) {
  wire::Example example;
  return example.ParseFromArray(record.data(), static_cast<int>(record.size())) &&
         !example.feature_lists().empty();
}

std::optional<Arrays> parse_example(std::string_view record) {
  wire::Example example;
  if (!example.ParseFromArray(record.data(), static_cast<int>(record.size()))) return std::nullopt;
  auto& entries = *example.mutable_features()->mutable_entries();
  if (entries.empty() || entries.size() > most_features) return std::nullopt;
  // Writers emit a map in any order. Of two entries with one name, the later counts.
  std::vector<std::pair<std::string_view, int>> order(entries.size());
  for (int i = 0; i < entries.size(); ++i) order[i] = {entries[i].name(), i};
  std::ranges::sort(order);
  Arrays features;
  for (const auto& [name, i] : order) {
    features.set(std::string(name), take_feature(*entries[i].mutable_feature()));
  }
  return features;
}

}  // namespace lockstep::io
