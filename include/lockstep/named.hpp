#pragma once

#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lockstep/error.hpp"

#pragma GCC visibility push(default)

namespace lockstep {

/// A name to look up, and the line that asked for it.
struct Name {
  Name(const char* text, Location where = Location::current()) : text(text), where(where) {}
  Name(const std::string& text, Location where = Location::current()) : text(text), where(where) {}
  std::string_view text;
  Location where;
};

namespace detail {
[[noreturn]] void throw_unknown_name(const Name& name, const std::vector<std::string>& known);
}

/// Values by name, in the order in which they were added.
template <class T>
class Named {
 public:
  using Entry = std::pair<std::string, T>;

  Named() = default;
  Named(std::initializer_list<Entry> entries) {
    for (const auto& [name, value] : entries) set(name, value);
  }

  /// The value of that name. An unknown name is an error that lists the known ones.
  const T& operator[](const Name& name) const {
    if (const T* value = find(name.text)) return *value;
    detail::throw_unknown_name(name, names());
  }
  /// The value of that name, or null.
  [[nodiscard]] const T* find(std::string_view name) const {
    for (const auto& entry : entries_) {
      if (entry.first == name) return &entry.second;
    }
    return nullptr;
  }
  [[nodiscard]] bool contains(std::string_view name) const { return find(name) != nullptr; }

  /// Adds a value, or replaces the one of that name where it stands.
  void set(std::string name, T value) {
    for (auto& entry : entries_) {
      if (entry.first == name) {
        entry.second = std::move(value);
        return;
      }
    }
    entries_.emplace_back(std::move(name), std::move(value));
  }
  /// Does nothing for a name that is not there.
  void erase(std::string_view name) {
    std::erase_if(entries_, [&](const Entry& entry) { return entry.first == name; });
  }

  /// In order. Iterating gives pairs of a name and a value.
  [[nodiscard]] std::vector<std::string> names() const {
    std::vector<std::string> result;
    result.reserve(entries_.size());
    for (const auto& entry : entries_) result.push_back(entry.first);
    return result;
  }
  [[nodiscard]] std::size_t size() const { return entries_.size(); }
  [[nodiscard]] bool empty() const { return entries_.empty(); }
  [[nodiscard]] auto begin() const { return entries_.begin(); }
  [[nodiscard]] auto end() const { return entries_.end(); }
  bool operator==(const Named&) const = default;

 private:
  std::vector<Entry> entries_;
};

}  // namespace lockstep

#pragma GCC visibility pop
