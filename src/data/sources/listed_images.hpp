#pragma once

#include "data/sources/features.hpp"
#include "data/sources/image_finder.hpp"
#include "data/sources/schema.hpp"

namespace lockstep::data {

/// The roles of the columns in a list of images.
struct ListColumns {
  /// Fails where the image or the label cannot be told.
  ListColumns(Sheet& sheet, const ImageOptions& options, const Schema& schema = {});

  ImageColumn image;
  Sheet::Column id;
  /// Where labels are wanted, one of these three is set: the first label, a column for each class,
  /// or those of quantities or tags.
  Sheet::Column label;
  std::vector<std::size_t> one_hot;
  std::vector<std::size_t> targets;
  std::vector<Feature> beside;
};

}  // namespace lockstep::data
