#pragma once

#include "data/examples.hpp"

namespace lockstep::data {

/// An example for each row of the arrays. Messages call row 7 "`row_name` 7".
Dataset table(Arrays features, std::string row_name);

}  // namespace lockstep::data
