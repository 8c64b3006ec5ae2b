#pragma once

#include <algorithm>

#include "core/fail.hpp"
#include "io/text.hpp"
#include "recipes/option_table.hpp"
#include "recipes/option_values.hpp"

// Ties a row of the option table to a member of Options, whose C++ type decides how it is read.
namespace lockstep::recipes {

/// The row's own spelling of a choice, whatever its letter case, spaces, `-` and `_`.
std::string parse_choice(const OptionRow& row, std::string_view text);

template <class T>
T parse_number(const OptionRow& row, std::string_view text) {
  const auto least = static_cast<T>(row.least);
  // A seed takes all of its type, whose greatest value a double cannot hold.
  const T most = std::is_unsigned_v<T> ? std::numeric_limits<T>::max() : static_cast<T>(row.most);
  const std::optional<T> value = as_number<T>(io::trim(text));
  if (value && *value >= least && *value <= most) return *value;
  fail(ErrorKind::usage, "expected a {}number from {} to {}, but got \"{}\".",
       std::is_integral_v<T> ? "whole " : "", least, most, text);
}

template <class T>
T parse_item(const OptionRow& row, const std::string& text) {
  if (text.empty()) fail(ErrorKind::usage, "the value is empty.");
  if (row.check != nullptr) row.check(text);
  if constexpr (std::is_same_v<T, std::string>) {
    return row.choices.empty() ? text : parse_choice(row, text);
  } else if constexpr (std::is_same_v<T, Extent>) {
    return parse_size(text);
  } else if constexpr (std::is_same_v<T, Shape>) {
    return parse_shape(text);
  } else if constexpr (std::is_same_v<T, Seconds>) {
    return parse_duration(text);
  } else if constexpr (std::is_same_v<T, Interval>) {
    return parse_interval(text);
  } else {
    return parse_number<T>(row, text);
  }
}

template <class T>
std::string item_text(const T& value) {
  if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return fmt::format("{}", value);
  } else {
    return value_text(value);
  }
}

template <class T>
constexpr OptionInfo::Type type_of_item() {
  using enum OptionInfo::Type;
  if (std::is_same_v<T, Extent>) return size;
  if (std::is_same_v<T, Shape>) return shape;
  if (std::is_same_v<T, Seconds>) return duration;
  if (std::is_same_v<T, Interval>) return interval;
  if (std::is_same_v<T, std::string>) return text;
  return std::is_integral_v<T> ? integer : real;
}

/// How each form of member is read and written. A plain flag that is false counts as unset.
template <class Member>
struct Form;

template <>
struct Form<bool> {
  static constexpr OptionInfo::Type type = OptionInfo::Type::flag;
  static constexpr bool is_list = false;
  static Items get(bool value) { return value ? Items{"true"} : Items(); }
  static bool parse(const OptionRow& /*row*/, const Items& items) {
    return !items.empty() && parse_flag(items[0]);
  }
};

/// A flag that a preset may turn on, and that can therefore be given as false.
template <>
struct Form<std::optional<bool>> {
  static constexpr OptionInfo::Type type = OptionInfo::Type::flag;
  static constexpr bool is_list = false;
  static Items get(std::optional<bool> value) {
    return value ? Items{*value ? "true" : "false"} : Items();
  }
  static std::optional<bool> parse(const OptionRow& /*row*/, const Items& items) {
    return items.empty() ? std::nullopt : std::optional(parse_flag(items[0]));
  }
};

template <class T>
struct Form<std::optional<T>> {
  static constexpr OptionInfo::Type type = type_of_item<T>();
  static constexpr bool is_list = false;
  static Items get(const std::optional<T>& value) {
    return value ? Items{item_text(*value)} : Items();
  }
  static std::optional<T> parse(const OptionRow& row, const Items& items) {
    return items.empty() ? std::nullopt : std::optional(parse_item<T>(row, items[0]));
  }
};

template <class T>
struct Form<std::vector<T>> {
  static constexpr OptionInfo::Type type = type_of_item<T>();
  static constexpr bool is_list = true;
  static Items get(const std::vector<T>& values) {
    Items items;
    for (const T& value : values) items.push_back(item_text(value));
    return items;
  }
  static std::vector<T> parse(const OptionRow& row, const Items& items) {
    std::vector<T> values;
    for (const std::string& item : items) values.push_back(parse_item<T>(row, item));
    return values;
  }
};

/// The part of the options, or all of them, that has this type.
template <class Part>
auto& part_of(auto& options) {
  if constexpr (std::is_same_v<Part, DataOptions>) {
    return options.data;
  } else if constexpr (std::is_same_v<Part, RunningOptions>) {
    return options.running;
  } else {
    return options;
  }
}

template <class Part, class Member>
OptionRow row_for(Member Part::* member, OptionRow row) {
  row.type = Form<Member>::type;
  row.is_list = Form<Member>::is_list;
  row.get = [member](const Options& options) {
    return Form<Member>::get(part_of<Part>(options).*member);
  };
  row.set = [member](const OptionRow& own, Options& options, const Items& items) {
    part_of<Part>(options).*member = Form<Member>::parse(own, items);
  };
  return row;
}

}  // namespace lockstep::recipes
