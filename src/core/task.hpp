#pragma once

#include <cstdint>

#include "core/names.hpp"

namespace lockstep {

/// What a model's output units stand for: rival classes, tags that each may apply, or quantities.
enum class Task : std::uint8_t { classify, multi_label, regress };

/// By the names that options and files have for them.
inline const Named<Task>& tasks() {
  static const Named<Task> all = {
      {"classify", Task::classify}, {"multi-label", Task::multi_label}, {"regress", Task::regress}};
  return all;
}

inline const std::string& name_of(Task task) { return name_in(tasks(), task); }

}  // namespace lockstep
