#pragma once

#include "recipes/run_folder.hpp"

namespace lockstep::recipes {

/// The pictures of a report's examples. It serves the chief alone, and so works from the saved
/// models, on this machine's CPU.
class Pictures {
 public:
  /// `examples` are `Cases::pictured`, and `pause` is called before each heat map.
  Pictures(data::Dataset examples, const RunFolder& folder, std::function<void()> pause = {})
      : examples_(std::move(examples)), folder_(folder.path()), pause_(std::move(pause)) {}

  /// What a heat map is to speak for. `fold` is as in Case.
  struct Claim {
    std::size_t head;
    std::int32_t unit;
    int fold;
  };

  /// As HTML, with a heat map beside it if there is a claim. Nothing for a table's row.
  std::string of(std::int64_t position, const std::string& id,
                 const std::optional<Claim>& claim = {});

 private:
  Array heat_map(const Arrays& example, const Claim& claim);

  data::Dataset examples_;
  RunFolder folder_;
  std::function<void()> pause_;
  /// One model at a time, by its fold and its head.
  std::pair<int, std::size_t> loaded_;
  std::optional<Function> step_;
};

}  // namespace lockstep::recipes
