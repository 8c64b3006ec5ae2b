#include "recipes/options.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "io/text.hpp"
#include "recipes/option_values.hpp"

namespace lockstep::recipes {
namespace {

std::string placeholder_of(const OptionRow& row) {
  if (!row.placeholder.empty()) return row.placeholder;
  switch (row.type) {
    case OptionInfo::Type::flag: break;
    case OptionInfo::Type::integer: return "N";
    case OptionInfo::Type::real: return "NUMBER";
    case OptionInfo::Type::text: return "NAME";
    case OptionInfo::Type::size: return "N|HxW";
    case OptionInfo::Type::shape: return "HxW[xC]";
    case OptionInfo::Type::duration: return "TIME";
    case OptionInfo::Type::interval: return "STEPS|TIME";
  }
  return {};
}

void require_one_validation(const Options& options) {
  const double share = as_number<double>(options.val.value_or("")).value_or(-1);
  if (std::error_code ignored;
      share >= 0 && share <= 1 && !std::filesystem::exists(*options.val, ignored)) {
    fail(ErrorKind::usage, "{} takes DATA.", OptionName("val"),
         Hint("For a share of the training data, use {}.", OptionName("val_split")));
  }
  if (options.val_split && options.val) {
    fail(ErrorKind::usage, "give {} or {}, not both.", OptionName("val"), OptionName("val_split"));
  }
  if (has_folds(options) && (options.val_split || options.val)) {
    fail(ErrorKind::usage, "{} makes its own validation data.",
         OptionName(options.folds ? "folds" : "fold_column"),
         Hint("Leave out {} and {}.", OptionName("val"), OptionName("val_split")));
  }
}

void require_partners(const Options& options) {
  const auto require = [](bool holds, const char* option, const char* needed) {
    if (!holds) fail(ErrorKind::usage, "{} needs {}.", OptionName(option), OptionName(needed));
  };
  require(!options.only_fold || has_folds(options), "only_fold", "folds");
  require(options.final_model != false || has_folds(options), "final_model", "folds");
  require(!options.unlabelled || options.pseudo_labels, "unlabelled", "pseudo_labels");
  require(!options.pseudo_labels || options.unlabelled, "pseudo_labels", "unlabelled");
  require(!options.min_confidence || options.pseudo_labels, "min_confidence", "pseudo_labels");
  require(options.head_weights.empty() || !options.metric.empty(), "head_weights", "metric");
  if (options.from && options.weights) {
    fail(ErrorKind::usage, "give {} or {}, not both.", OptionName("from"), OptionName("weights"));
  }
}

}  // namespace

Task task_in(const Options& options) {
  return options.task ? tasks()[*options.task] : Task::classify;
}

bool has_folds(const Options& options) { return options.folds || options.fold_column; }

bool cross_validates(const Options& options) { return has_folds(options) && !options.only_fold; }

std::string option_name(std::string_view text) {
  std::string name = io::lower_case(io::trim(text));
  name.erase(0, name.find_first_not_of('-'));
  std::ranges::replace(name, '-', '_');
  return name;
}

const OptionRow& find_option(std::string_view name) {
  const std::string wanted = option_name(name);
  std::vector<std::string> known;
  for (const OptionRow& row : option_table()) {
    if (row.name == wanted) return row;
    if (std::ranges::count(row.foreign_names, wanted) > 0) {
      fail(ErrorKind::usage, "there is no option {}.", OptionName(wanted),
           Hint("In its place, use {}.", row.name));
    }
    known.push_back(row.name);
  }
  fail(ErrorKind::usage, "there is no option {}.", OptionName(wanted),
       Hint("The options are {}.", fmt::join(known, ", ")));
}

void assign(const OptionRow& row, Options& options, const Items& items) {
  if (!row.is_list && items.size() > 1) {
    fail(ErrorKind::usage, "{} takes one value, but got {}.", OptionName(row.name), items.size());
  }
  try {
    row.set(row, options, items);
  } catch (const Error& error) {
    fail_from(error, "{}: {}", OptionName(row.name), error.problem());
  }
}

Items split_items(const OptionRow& row, std::string_view text, char separator) {
  if (!row.is_list) return {std::string(text)};
  Items items;
  for (std::size_t end = 0; end != std::string_view::npos; text.remove_prefix(end + 1)) {
    end = text.find(separator);
    items.emplace_back(text.substr(0, end));
  }
  return items;
}

std::string text_of(const OptionRow& row, const Options& options) {
  return fmt::format("{}", fmt::join(row.get(options), ","));
}

Options validated(Options options) {
  for (const OptionRow& row : option_table()) assign(row, options, row.get(options));
  require_one_validation(options);
  require_partners(options);
  return options;
}

DataOptions validated(const DataOptions& options) {
  return validated(Options{.data = options}).data;
}

void fill_unset(Options& options, const Options& defaults) {
  for (const OptionRow& row : option_table()) {
    if (row.get(options).empty()) assign(row, options, row.get(defaults));
  }
}

const Options& usual_options() {
  static const Options usual = [] {
    Options options;
    for (const OptionRow& row : option_table()) {
      if (!row.usual.empty()) assign(row, options, split_items(row, row.usual));
    }
    return options;
  }();
  return usual;
}

std::string spelled(const Named<std::string>& options) {
  std::string text;
  for (const auto& [name, value] : options) text += " " + OptionName(name, value).text;
  return text;
}

std::vector<OptionInfo> list_options() {
  std::vector<OptionInfo> all;
  for (const OptionRow& row : option_table()) {
    all.push_back({.name = row.name,
                   .type = row.type,
                   .is_list = row.is_list,
                   .choices = row.choices,
                   .help = row.help,
                   .when_unset = row.when_unset.empty() ? row.usual : row.when_unset,
                   .placeholder = placeholder_of(row),
                   .group = row.group,
                   .foreign_names = row.foreign_names});
  }
  return all;
}

void set_option(Options& options, const std::string& name, const std::vector<std::string>& values,
                Location where) {
  const CallSite site(where);
  assign(find_option(name), options, values);
}

}  // namespace lockstep::recipes
