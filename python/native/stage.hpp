#pragma once

#include "module.hpp"

namespace lockstep::python {

/// What `Dataset.map` takes. One of the two is set.
struct Stage {
  data::Transform plain{};
  data::RandomTransform random{};
};

}  // namespace lockstep::python
