#pragma once

#include <optional>

#include "data/sources/probe.hpp"

namespace lockstep::data {

/// Data in memory that, for as long as this lives, a recipe's DATA can name in the place of a path.
class Offered {
 public:
  /// A table, as CSV. `what` is for messages, such as "DataFrame".
  Offered(const std::string& what, std::string text);
  /// Records as a TFRecord file has them, but that an image may also be an array of pixels.
  Offered(const std::string& what, const Dataset& records);
  ~Offered();
  Offered(const Offered&) = delete;
  Offered& operator=(const Offered&) = delete;

  /// Such as "<DataFrame>".
  [[nodiscard]] const std::string& name() const { return found_.path; }

  static std::optional<Found> find(const std::string& name);

 private:
  void take_a_name(const std::string& what);

  Found found_{};
};

}  // namespace lockstep::data
