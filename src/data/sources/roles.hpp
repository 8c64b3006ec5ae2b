#pragma once

#include <optional>
#include <string>

#include "lockstep/data.hpp"

namespace lockstep::data {

/// The features of a record that hold its image, id and label. The last two may be empty: there is
/// no id, or no label is wanted.
struct Roles {
  std::string image;
  std::string id;
  std::string label;
  /// Whether the image is a list of integers that a byte cannot hold.
  bool has_deep_pixels = false;
};

/// Takes what the options name, and finds the rest from a record, which `origin` describes. Where
/// that is ambiguous, the error lists the candidates.
Roles find_roles(Arrays record, const std::string& origin, const ImageOptions& options);

/// The shape that a record's height, width and channels give to bare pixels; `{}` if it states
/// none, or one of another size.
Shape stated_shape(const Arrays& record, const Array& pixels);

/// Whether it holds an integer below 0 or above 255.
bool exceeds_a_byte(const Array& feature);

/// The class that a float or a one-hot list stands for, if it stands for one.
std::optional<std::int64_t> class_number(const Array& feature);

/// Whether a feature is one integer or one string, as a label or an id must be.
bool is_single_value(const Array& feature);

}  // namespace lockstep::data
