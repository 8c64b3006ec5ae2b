#pragma once

#include "lockstep/model.hpp"

namespace lockstep::recipes {

/// Inside a step: a head's "unit" for each image, its predicted "value", and a "heat_map" for it.
/// The unit is the batch's feature of that name if there is one, and else the likeliest.
Tensors explained(const Model& model, const std::string& head, const Tensors& batch);

/// An image in grey, and in colour where one of those maps is hot.
Array with_heat_map(const Array& pixels, const Array& heat_map);

}  // namespace lockstep::recipes
