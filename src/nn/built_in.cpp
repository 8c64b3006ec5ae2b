#include "nn/built_in.hpp"

#include "lockstep/ops.hpp"

namespace lockstep {
namespace {

Named<LayerReader>& readers() {
  static Named<LayerReader> all;
  return all;
}

}  // namespace

LayerReader find_layer_reader(std::string_view kind) {
  const LayerReader* reader = readers().find(kind);
  return reader != nullptr ? *reader : nullptr;
}

bool register_layer_reader(std::string_view kind, LayerReader reader) {
  readers().set(std::string(kind), reader);
  return true;
}

Tensor float_images(const Tensor& x) {
  if (x.rank() != 4) {
    fail(
        "it needs images as [batch, height, width, channels], but got {}.\n"
        "  Give a grey image a last axis of size 1.",
        graph::describe(x));
  }
  return cast(x, f32);
}

}  // namespace lockstep
