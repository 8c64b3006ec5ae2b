#pragma once

#include <string>
#include <vector>

namespace lockstep::backend {

/// Processes that run the same program, with one replica each.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Waits for a message from every process, and returns them by rank. It is an error, on all of
  /// them, if one has ended instead.
  virtual std::vector<std::string> exchange(const std::string& message) = 0;
};

}  // namespace lockstep::backend
