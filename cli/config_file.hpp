#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace lockstep::cli {

struct ConfigLine {
  /// "train.conf:3".
  std::string place;
  /// The option's name, without dashes in front.
  std::string name;
  std::string value;
};

/// An option's name as people write it, "--Freeze_Epochs", as the parser knows it.
std::string option_name(std::string_view text);

/// Reads lines of `NAME = VALUE`. Blank lines and comments, from # or ;, are passed over. It is not
/// left to CLI11, whose reader gives no line numbers and takes a line that it cannot read as a
/// flag.
std::vector<ConfigLine> read_config_file(const std::string& path);

}  // namespace lockstep::cli
