#pragma once

#include <optional>

#include "core/handles.hpp"
#include "graph/trace.hpp"
#include "io/events.hpp"
#include "lockstep/summary.hpp"

namespace lockstep::summary {

struct Writer::State : std::enable_shared_from_this<State> {
  /// Logs a value of any kind but `print`.
  void write(graph::Output::Kind kind, const std::string& tag, std::int64_t at, const Array& value);

  /// Empty on a rank that is not the chief.
  std::optional<io::EventFile> file;
  std::int64_t every = 1;
  std::int64_t step = 0;
  /// While set, steps neither log nor count.
  bool is_muted = false;
};

/// This thread's innermost writer, or null.
Writer::State* writer_in_force();

}  // namespace lockstep::summary
