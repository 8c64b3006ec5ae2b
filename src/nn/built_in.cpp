#include "nn/built_in.hpp"

#include "lockstep/ops.hpp"

namespace lockstep {

Tensor float_images(const Tensor& x) {
  if (x.rank() != 4) {
    fail("it needs images as [batch, height, width, channels], but got {}.", graph::describe(x),
         Hint("Give a grey image a last axis of size 1."));
  }
  return cast(x, f32);
}

}  // namespace lockstep
