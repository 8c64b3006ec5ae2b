#pragma once

#include "core/call_site.hpp"
#include "core/handles.hpp"
#include "nn/layer_state.hpp"

namespace lockstep {

/// The batch size that symbols' types are worked out with. With 1, broadcasts would hide mistakes.
constexpr std::int64_t symbolic_batch = 2;

/// A recorded call of a layer on symbols.
struct SymbolCall {
  Layer layer;
  Named<Symbol> inputs;
  Mode mode;
  SourceLine where;
};

struct Symbol::State {
  /// With `symbolic_batch` rows.
  Type type;
  /// An input's name, or which of the call's outputs this is.
  std::string name;
  /// Null for an input.
  std::shared_ptr<const SymbolCall> call;
};

}  // namespace lockstep
