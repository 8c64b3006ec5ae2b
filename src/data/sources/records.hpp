#pragma once

#include "data/examples.hpp"
#include "data/sources/find_files.hpp"

namespace lockstep::data {

/// The `tf.train.Example` records of one or more TFRecord files, end to end.
SharedExamples open_records(const Paths& files);

}  // namespace lockstep::data
