#pragma once

#include <unordered_map>

#include "lockstep/data.hpp"

namespace lockstep::recipes {

/// A frozen backbone's features for the sound images of a dataset, in memory. A copy shares them.
class KeptFeatures {
 public:
  /// `table` has a row for each of `images`, in their order.
  KeptFeatures(const data::Dataset& images, Arrays table);

  /// A part of those images, such as a fold, without the ones that were skipped as bad.
  [[nodiscard]] data::Dataset sound_images(const data::Dataset& part) const;
  /// Their rows of the table. Like decoding, it is one stage, so a shuffle that follows draws the
  /// order that it would draw for the decoded images.
  [[nodiscard]] data::Dataset rows_for(const data::Dataset& part) const;

  /// By an example's identity.
  using Rows = std::unordered_map<std::uint64_t, std::int64_t>;

 private:
  std::shared_ptr<const Rows> rows_;
  std::shared_ptr<const Arrays> table_;
};

/// The examples of `part` that are among `others`, which is made from the same source. None of
/// them is skipped as bad.
data::Dataset among(const data::Dataset& part, const data::Dataset& others);

}  // namespace lockstep::recipes
