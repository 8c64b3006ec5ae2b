#pragma once

#include "lockstep/model.hpp"

namespace lockstep::recipes {

/// The kernel of a dense layer behind a flattened map in one model, spread over the cells that this
/// map has in another of a different image size. Nothing if it is no such kernel.
std::optional<Array> respread_kernel(const Array& kernel, const Model& from, const Shape& wanted,
                                     const Model& to);

}  // namespace lockstep::recipes
