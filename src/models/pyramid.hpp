#pragma once

#include <string>
#include <vector>

#include "lockstep/layer.hpp"

namespace lockstep::models {

/// A block of a convolutional network, and by how much it shrinks the image.
struct StridedBlock {
  Layer layer;
  std::int64_t stride = 1;
};

/// Follows an image through a convolutional network, and keeps the last map at each stride.
class Pyramid {
 public:
  /// "stride16".
  static std::string name_of(std::int64_t stride) { return "stride" + std::to_string(stride); }

  /// Goes on to a map that is `stride` times as coarse as the last one.
  void add(const Tensor& map, std::int64_t stride = 1) {
    stride_ *= stride;
    maps_.set(name_of(stride_), map);
  }
  /// Calls each block on the last map.
  void add(const std::vector<StridedBlock>& blocks) {
    for (const auto& [layer, stride] : blocks) add(layer(last()), stride);
  }

  [[nodiscard]] Tensor last() const { return maps_[name_of(stride_)]; }
  [[nodiscard]] const Tensors& maps() const { return maps_; }

 private:
  Tensors maps_;
  std::int64_t stride_ = 1;
};

}  // namespace lockstep::models
