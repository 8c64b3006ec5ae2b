#pragma once

// The whole library.
#include "lockstep/augment.hpp"
#include "lockstep/callbacks.hpp"
#include "lockstep/checkpoints.hpp"
#include "lockstep/data.hpp"
#include "lockstep/files.hpp"
#include "lockstep/image.hpp"
#include "lockstep/layers.hpp"
#include "lockstep/mixing.hpp"
#include "lockstep/model.hpp"
#include "lockstep/models.hpp"
#include "lockstep/ops.hpp"
#include "lockstep/splits.hpp"
#include "lockstep/strategy.hpp"
#include "lockstep/summary.hpp"
#include "lockstep/table.hpp"
#include "lockstep/variable.hpp"
