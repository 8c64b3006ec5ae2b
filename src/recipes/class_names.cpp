#include "recipes/class_names.hpp"

#include <map>
#include <set>

#include "data/sources/names.hpp"
#include "io/json.hpp"
#include "io/text.hpp"
#include "lockstep/files.hpp"
#include "recipes/option_values.hpp"

namespace lockstep::recipes {
namespace {

using Names = std::vector<std::string>;

/// The file, read both as a list and as pairs.
struct Readings {
  Names list;
  std::map<std::string, std::string> pairs;
};

Readings from_json(const std::string& text) {
  Readings found;
  try {
    const auto json = io::parse_json(text);
    for (const auto& [key, value] : json.items()) {
      if (json.is_array()) {
        found.list.push_back(value.get<std::string>());
      } else if (value.is_number_integer()) {
        // Keras's class_indices go from the name to the number.
        found.pairs[value.dump()] = key;
      } else {
        found.pairs[key] = value.get<std::string>();
      }
    }
  } catch (const nlohmann::json::exception& error) {
    fail("it is no list or object of names ({}).", error.what(),
         Hint("Write one name on each line."));
  }
  return found;
}

Readings from_csv(const std::filesystem::path& file) {
  Readings found;
  for (const Names& row : read_csv(file)) {
    if (row.size() == 1) found.list.push_back(row[0]);
    if (row.size() < 2) continue;
    const bool is_reversed = !as_number<int>(row[0]) && as_number<int>(row[1]);
    found.pairs[row[is_reversed ? 1 : 0]] = row[is_reversed ? 0 : 1];
  }
  return found;
}

Readings from_lines(std::string_view text) {
  Readings found;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find_first_of("\r\n");
    const std::string_view line = io::trim(text.substr(0, end));
    if (line.empty()) continue;
    found.list.emplace_back(line);
    if (const std::size_t gap = line.find_first_of(" \t,;:"); gap != std::string_view::npos) {
      found.pairs[std::string(line.substr(0, gap))] = io::trim(line.substr(gap + 1));
    }
  }
  return found;
}

}  // namespace

Names read_class_names(const std::filesystem::path& file, const Names& labels) {
  const std::string text = io::read_text_file(file);
  const std::string ending = io::lower_case(file.extension().string());
  const ErrorSubject subject(file, ErrorKind::bad_data);
  auto [list, pairs] = ending == ".json"  ? from_json(text)
                       : ending == ".csv" ? from_csv(file)
                                          : from_lines(text);
  if (ending != ".json" && list.size() == labels.size() + 1) {
    if (data::has_word(list[0],
                       {"name", "names", "label", "labels", "class", "classes", "category"})) {
      list.erase(list.begin());
    } else if (ending == ".csv") {
      fail("its first line, \"{}\", may be a header or a name.", list[0],
           Hint("Give each line its label too, as in 0,cat."));
    }
  }
  const auto is_paired = [&pairs = pairs](const std::string& label) {
    return pairs.contains(label);
  };
  const bool has_pairs =
      list.empty() || 2 * std::ranges::count_if(labels, is_paired) >= std::ssize(labels);
  // Labels from 1 to N have the N lines, and any others the lines from 0 on.
  const bool is_from_1 = list.size() == labels.size() && labels.front() == "1" &&
                         labels.back() == std::to_string(labels.size());
  Names names;
  std::set<std::string> taken;
  for (const std::string& label : labels) {
    const std::size_t line = as_number<std::size_t>(label).value_or(SIZE_MAX) - (is_from_1 ? 1 : 0);
    if (has_pairs ? !is_paired(label) : line >= list.size()) {
      fail("it has no name for the label \"{}\".", label,
           Hint("Give a line for each number from 0 on, or on each line a label and its name."));
    }
    const std::string& name = names.emplace_back(has_pairs ? pairs.at(label) : list[line]);
    if (name.empty() || !taken.insert(name).second) {
      fail("the name \"{}\" of the label \"{}\" is empty or taken.", name, label,
           Hint("Give each class its own."));
    }
  }
  return names;
}

}  // namespace lockstep::recipes
