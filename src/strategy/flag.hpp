#pragma once

#include <memory>

namespace lockstep {

/// A setting that shapes a graph, such as being trainable. A step that read it while it was traced
/// is traced again once it has changed.
class Flag {
 public:
  /// What a trace saw.
  struct Reading {
    std::shared_ptr<const bool> flag;
    bool value;

    [[nodiscard]] bool holds() const { return *flag == value; }
  };

  explicit Flag(bool value) : value_(std::make_shared<bool>(value)) {}

  [[nodiscard]] bool get() const;
  void set(bool value) const { *value_ = value; }

 private:
  std::shared_ptr<bool> value_;
};

}  // namespace lockstep
