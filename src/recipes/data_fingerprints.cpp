// What tells a run's data from other data. Runs store these, so their values must never change.
#include <fmt/format.h>

#include <algorithm>

#include "data/examples.hpp"
#include "io/digest.hpp"
#include "recipes/training_data.hpp"

namespace lockstep::recipes {

std::string TrainingData::identify(const data::Dataset& examples) const {
  // An image has to be read, but a table is in memory, and one of its cells is soon changed.
  const std::int64_t samples = is_table() ? std::min<std::int64_t>(examples.examples(), 10000) : 16;
  Random hash(0);
  for (std::int64_t i = 0; i < samples; ++i) {
    for (const auto& [name, value] : examples.example(i * examples.examples() / samples)) {
      if (name == "id") continue;
      if (value.dtype() == bytes) {
        for (const std::string& text : value.values<std::string>()) hash = hash.fork(text);
      } else {
        hash = hash.fork(
            {reinterpret_cast<const char*>(value.memory().data()), value.memory().size()});
      }
    }
  }
  return fmt::format("{} {} (sample {:08x})", examples.examples(), is_table() ? "rows" : "images",
                     hash.bits() >> 32);
}

std::string TrainingData::contents_digest(const data::Dataset& examples, bool has_files) const {
  io::Digest sha(io::Digest::Kind::sha256);
  const auto add_text = [&](const std::string& text) { sha.add({text.c_str(), text.size() + 1}); };
  const auto add_array = [&](const Array& array) {
    if (array.dtype() != bytes)
      return sha.add({reinterpret_cast<const char*>(array.memory().data()), array.memory().size()});
    std::ranges::for_each(array.values<std::string>(), add_text);
  };
  const auto add_column = [&](const std::string& feature) { add_array(examples.column(feature)); };
  for (const auto& [head, classes] : heads) {
    std::ranges::for_each(classes, add_text);
    add_column(head);
  }
  if (!feature_columns().empty()) add_column("features");
  if (!pixels.empty()) add_column("image");
  std::ranges::for_each(class_names, add_text);
  for (const auto& [name, column] : sides) add_array(column);
  // Files that have changed places between classes leave the list of labels as it was.
  const data::SharedExamples files = state_of(examples).open_pass(0);
  for (std::int64_t i = 0; has_files && i < files->size(); ++i) {
    const std::string file = files->describe(i);
    add_text(file.substr(file.rfind('/') + 1));
  }
  return sha.finish().substr(0, 16);
}

}  // namespace lockstep::recipes
