#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <string>
#include <vector>

#include "core/log.hpp"

namespace lockstep::data {

/// What opening some data has guessed, and what looks wrong with it. The caller decides who hears.
class Remarks {
 public:
  template <class... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    add({LogLevel::info, fmt::vformat(format, fmt::make_format_args(args...))});
  }
  template <class... Args>
  void warn(fmt::format_string<Args...> format, Args&&... args) {
    add({LogLevel::warning, fmt::vformat(format, fmt::make_format_args(args...))});
  }

  void log(LogLevel least = LogLevel::info) const {
    for (const LogMessage& message : messages_) {
      if (message.level >= least) write_log(message);
    }
  }

 private:
  void add(LogMessage message) {
    message.text = printable(message.text);
    if (std::ranges::count(messages_, message.text, &LogMessage::text) == 0) {
      messages_.push_back(std::move(message));
    }
  }

  std::vector<LogMessage> messages_;
};

}  // namespace lockstep::data
