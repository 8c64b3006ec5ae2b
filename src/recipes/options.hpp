#pragma once

#include "core/task.hpp"
#include "recipes/option_table.hpp"

// What can be done with any option, by way of the table.
namespace lockstep::recipes {

/// A name as people write it, "--Freeze-Epochs", as the table has it: "freeze_epochs".
std::string option_name(std::string_view text);

/// By a name that `option_name` takes. An unknown one is an error.
const OptionRow& find_option(std::string_view name);

/// Sets an option, or fails and names it.
void assign(const OptionRow& row, Options& options, const Items& items);

/// One item, or for a list the parts between separators.
Items split_items(const OptionRow& row, std::string_view text, char separator = ',');

/// With commas between a list's items, and empty if it is unset.
std::string text_of(const OptionRow& row, const Options& options);

/// Holds options that a program set to the table's bounds and choices, and to one another. In the
/// result, choices are spelled as in the table.
Options validated(Options options);
DataOptions validated(const DataOptions& options);

Task task_in(const Options& options);
/// Whether the data is cut into folds, and whether a model is trained for each of them.
bool has_folds(const Options& options);
bool cross_validates(const Options& options);

/// Gives each option that is unset the value that it has in `defaults`. Defaults are layered by
/// calling this for each layer, the strongest first.
void fill_unset(Options& options, const Options& defaults);

/// The table's `usual` values.
const Options& usual_options();

/// Options as the front end spells them, each after a space: " --model mlp --batch 32".
std::string spelled(const Named<std::string>& options);

}  // namespace lockstep::recipes
