#pragma once

#include <filesystem>
#include <fstream>
#include <span>

#include "lockstep/shape.hpp"

namespace lockstep::io {

namespace proto {
class Event;
}

/// A new TensorBoard event file. Each event is handed to the system at once, so a kill loses none.
class EventFile {
 public:
  /// Makes the folder too.
  explicit EventFile(const std::filesystem::path& folder);

  /// Has readers drop what earlier files in the folder hold from this step on.
  void start(std::int64_t step);
  void scalar(const std::string& tag, std::int64_t step, double value);
  void histogram(const std::string& tag, std::int64_t step, std::span<const float> values);
  /// `shape` is the image's `[height, width, channels]`.
  void image(const std::string& tag, std::int64_t step, const Shape& shape, const std::string& png);

 private:
  void write(proto::Event& event, std::int64_t step);

  std::filesystem::path path_;
  std::ofstream file_;
};

}  // namespace lockstep::io
