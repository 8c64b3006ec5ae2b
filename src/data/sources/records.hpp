#pragma once

#include "data/examples.hpp"
#include "data/sources/find_files.hpp"

namespace lockstep::data {

/// The `tf.train.Example` records of one or more TFRecord files, end to end. With a log, those
/// whose framing is damaged are counted there and left out.
SharedExamples open_records(const Paths& files, SkipLog* log, Remarks& remarks);

/// What `decode_raw` does to one feature.
Array from_raw(const Array& feature, const std::string& name, DType dtype, const Shape& shape);

}  // namespace lockstep::data
