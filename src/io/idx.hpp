#pragma once

#include <filesystem>

#include "lockstep/array.hpp"

/// IDX is the format of MNIST and its kin. A file may be plain or compressed with gzip.
namespace lockstep::io {

/// Whether a file starts as an IDX file does.
bool is_idx_file(const std::filesystem::path& path);

/// Reads an IDX file of unsigned bytes.
Array read_idx(const std::filesystem::path& path);

/// The label file beside an image file: for "train-images-idx3-ubyte.gz", that is
/// "train-labels-idx1-ubyte", with or without ".gz". It is an error if there is none.
std::filesystem::path idx_label_file(const std::filesystem::path& images);

}  // namespace lockstep::io
