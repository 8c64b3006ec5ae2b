#pragma once

#include "core/task.hpp"
#include "lockstep/losses.hpp"

namespace lockstep {

/// What a built-in loss is for. Nothing for any other.
std::optional<Task> task_of(const Loss& loss);

}  // namespace lockstep
