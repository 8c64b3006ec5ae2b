#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

/// Logs for TensorBoard.
namespace lockstep::summary {

// Inside a step, on any strategy. Each goes to the Writer that is in force when the step is called,
// if there is one, and is the whole batch's value.

/// A point on the curve named `tag`.
void scalar(const std::string& tag, const Operand& value);
/// Of the finite elements. They all travel to the host for it.
void histogram(const std::string& tag, const Operand& values);
/// The first few of `[batch, height, width, 1 or 3]`: `u8`, or `f32` from 0 to 1.
void image(const std::string& tag, const Operand& images, int most = 3);

/// For `Writer`.
struct WriterOptions {
  /// What steps log is kept only where `step()` is a multiple of this.
  std::int64_t every = 1;
};

/// Writes an event file into a folder, and is in force on its thread for as long as it lives. Under
/// MPI, make it in the strategy's scope: then only the chief writes.
class Writer {
 public:
  explicit Writer(const std::filesystem::path& folder, WriterOptions options = {},
                  Location where = Location::current());
  ~Writer();
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// The number that summaries are logged under. It starts at 0, and each call of a step that has
  /// summaries first adds 1.
  [[nodiscard]] std::int64_t step() const;
  void set_step(std::int64_t step) const;

  /// Outside a step: the same three kinds.
  void scalar(const std::string& tag, double value, Location where = Location::current()) const;
  void histogram(const std::string& tag, const Array& values,
                 Location where = Location::current()) const;
  void image(const std::string& tag, const Array& images,
             Location where = Location::current()) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  std::shared_ptr<State> state_;
};

}  // namespace lockstep::summary

#pragma GCC visibility pop
