#include "recipes/flat_record.hpp"

#include <algorithm>
#include <cstdlib>

#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/run_folder.hpp"
#include "recipes/scan_settings.hpp"
#include "train/saved_facts.hpp"

namespace lockstep::recipes {
namespace {

std::string flat_name(std::string name) {
  std::ranges::replace(name, '_', '-');
  return name;
}

}  // namespace

Record from_flat_metadata(const Named<std::string>& metadata) {
  const auto entry = [&](const std::string& key) {
    return metadata.contains(key) ? metadata[key] : "";
  };
  Record record{.data = is_run(metadata) ? metadata["data"] : "",
                .has_val = metadata.contains("val"),
                .fold = as_number<int>(entry("fold")).value_or(0),
                .precision = {entry("precision"), entry("precision")}};
  for (const OptionRow& row : option_table()) {
    const std::string text = entry(flat_name(row.name));
    if (row.role != Role::recipe || text.empty()) continue;
    try {
      assign(row, record.options,
             row.name == columns_key ? decode_columns(text) : split_items(row, text));
    } catch (const Error&) {
      // A program's own metadata may have such a name, and mean something else by it.
      continue;
    }
  }
  // A table has one label, whose name may hold a comma.
  if (!record.options.columns.empty() && metadata.contains("label")) {
    record.options.data.label = {metadata["label"]};
  }
  return record;
}

Record from_flat_settings(const Named<std::string>& checkpoint_settings) {
  Named<std::string> metadata;
  for (const auto& [name, value] : checkpoint_settings) {
    if (name == "DATA of") metadata.set("data", value);
    if (name.starts_with("--")) metadata.set(name.substr(2), value);
  }
  Record record = from_flat_metadata(metadata);
  record.precision.actual.clear();
  return record;
}

Named<std::string> to_flat_metadata(const Record& record, const Named<std::string>& summary) {
  Named<std::string> metadata = {{"data", record.data}};
  for (const auto& [name, value] : summary) metadata.set(flat_name(name), value);
  for (const char* name : {"image", "label", "id", "raw_shape", "folds", "val_split"}) {
    const std::string text = text_of(find_option(name), record.options);
    if (!text.empty()) metadata.set(flat_name(name), text);
  }
  if (record.has_val) metadata.set("val", "given");
  if (record.fold > 0) metadata.set("fold", std::to_string(record.fold));
  metadata.set("precision", record.precision.actual);
  return metadata;
}

Named<std::string>::Entry upgrade_scan_setting(const std::string& name, const std::string& value) {
  if (name == "DATA of") return {data_setting, value};
  if (name == "--val of") return {val_setting, value};
  if (!name.starts_with("--") || name.ends_with('=')) return {name, value};
  const OptionRow& row = find_option(name);
  Options options;
  assign(row, options, split_items(row, value));
  return {option_prefix + row.name, text_of(row, options)};
}

Scores scores_in_last_row(const std::filesystem::path& file) {
  const Rows rows = read_rows(file);
  Scores last;
  for (std::size_t i = 1; i < rows[0].size(); ++i) {
    if (is_score(rows[0][i])) last.set(rows[0][i], std::strtod(rows.back()[i].c_str(), nullptr));
  }
  return last;
}

}  // namespace lockstep::recipes
