#pragma once

#include <functional>
#include <mutex>

#include "core/types.hpp"

namespace lockstep {

/// The elements of an array that a device is still working out. They are fetched when first read.
class LateElements {
 public:
  using Fetch = std::function<void(std::span<std::byte> into)>;

  /// If `fetch` throws, so does the read, and the next read tries again.
  static Array make_array(const Type& type, Fetch fetch) {
    Array array(type.dtype, type.shape);
    const std::span<std::byte> memory = array.mutable_memory();
    array.late_ = std::make_shared<LateElements>(memory, std::move(fetch));
    return array;
  }

  LateElements(std::span<std::byte> memory, Fetch fetch)
      : memory_(memory), fetch_(std::move(fetch)) {}

  void wait() {
    const std::scoped_lock lock(mutex_);
    if (fetch_) fetch_(memory_);
    fetch_ = nullptr;
  }

 private:
  std::mutex mutex_;
  /// Only an array that shares this memory calls `wait`, so it is still there.
  std::span<std::byte> memory_;
  Fetch fetch_;
};

}  // namespace lockstep
