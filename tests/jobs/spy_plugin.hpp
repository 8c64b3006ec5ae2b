#pragma once

#include <cstdint>

/// What the spy plugin has seen, as its symbol `spy_counts`.
struct SpyCounts {
  std::int64_t bytes_up = 0;
  std::int64_t bytes_down = 0;
  /// Arguments that were gone once their run had started.
  std::int64_t donated_buffers = 0;
};
