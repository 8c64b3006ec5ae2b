#include "nn/built_in.hpp"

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

}  // namespace lockstep
