#pragma once

#include "data/sources/image_finder.hpp"
#include "data/sources/sheet.hpp"

namespace lockstep::data {

/// The roles of the columns in a list of images.
struct ListColumns {
  /// Fails where the image or the label cannot be told.
  ListColumns(Sheet& sheet, const ImageOptions& options);

  ImageColumn image;
  Sheet::Column id;
  /// Where labels are wanted, one of these two is set: the first label, or a column for each class.
  Sheet::Column label;
  std::vector<std::size_t> one_hot;
};

}  // namespace lockstep::data
