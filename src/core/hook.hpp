#pragma once

#include <memory>
#include <mutex>
#include <utility>

namespace lockstep {

/// A function of the host program's, which one thread may replace while others call it. It is never
/// called, copied or destroyed under the lock, since it may take locks of its own, such as
/// Python's.
template <class Function>
class Hook {
 public:
  /// It is never destroyed, so that it outlives the static objects that use it.
  static Hook& instance() {
    static auto* const hook = new Hook;
    return *hook;
  }

  /// Null while none is set.
  [[nodiscard]] std::shared_ptr<const Function> get() const {
    const std::scoped_lock lock(mutex_);
    return function_;
  }

  Function exchange(Function function) {
    auto other = function ? std::make_shared<const Function>(std::move(function)) : nullptr;
    {
      const std::scoped_lock lock(mutex_);
      function_.swap(other);
    }
    return other ? *other : Function();
  }

 private:
  mutable std::mutex mutex_;
  std::shared_ptr<const Function> function_;
};

}  // namespace lockstep
