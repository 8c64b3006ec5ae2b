#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

namespace lockstep::backend {

/// Values by key that every process can read. Any thread may call it at any time.
class Store {
 public:
  virtual ~Store() = default;

  virtual void put(const std::string& key, const std::string& value) = 0;
  /// Nothing if no process has put it by then, or one has ended.
  virtual std::optional<std::string> get(const std::string& key,
                                         std::chrono::milliseconds patience) = 0;
};

/// Processes that run the same program, each with as many replicas as the others.
class Cluster {
 public:
  virtual ~Cluster() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  /// Waits for a message from every process, and returns them by rank. It is an error, on all of
  /// them, if one has ended instead.
  virtual std::vector<std::string> exchange(const std::string& message) = 0;
  /// Ends them all, for a step that has failed part of the way: the others would wait for it.
  virtual void abandon(const char* cause) = 0;
  /// The first call must be made by all of them.
  virtual Store& store() = 0;
};

}  // namespace lockstep::backend
