#pragma once

#include "lockstep/recipes.hpp"

// The one description of each option. The flags, the help, config files, scans and a run's record
// all follow from it, so a new option is a member of Options, a row, and the code that uses it.
namespace lockstep::recipes {

/// An option's value as text: nothing if it is unset, one item, or a list's items.
using Items = std::vector<std::string>;

/// What an option decides, and so what has to stay the same when work is resumed.
enum class Role : std::uint8_t {
  /// It shapes the run, which records it.
  recipe,
  /// A run may go on with another value, but a scan's trials would not be comparable.
  fixed_in_scan,
  /// A place, which may differ from one start to the next.
  place,
  /// It is about the process, so all trials of a scan share it.
  shared
};

struct OptionRow {
  /// These are as in OptionInfo. `when_unset` and `placeholder` may be left to `usual` and `type`.
  std::string name{};
  std::string help{};
  std::vector<std::string> choices{};
  /// The value that it gets when nothing else decides. A record that lacks the option had this one.
  std::string usual{};
  std::string when_unset{};
  std::string placeholder{};
  /// The bounds of a number.
  double least = 1;
  double most = 1000000;
  /// A further check of the text, which throws.
  void (*check)(const std::string& text) = nullptr;
  Role role = Role::recipe;
  std::vector<std::string> foreign_names{};
  /// Other spellings that are taken, each with its choice.
  Named<std::string> aliases{};

  /// The rest follow from the member of Options and from the row's place in the table.
  std::string group{};
  OptionInfo::Type type{};
  bool is_list = false;
  std::function<Items(const Options&)> get{};
  /// Parses and checks the items. None unset the option.
  std::function<void(const OptionRow&, Options&, const Items&)> set{};
};

/// The group of the options that say how DATA is read.
inline const std::string data_group = "Data";

const std::vector<OptionRow>& option_table();

}  // namespace lockstep::recipes
