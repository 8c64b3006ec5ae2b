#include "recipes/kept_features.hpp"

#include "core/fail.hpp"
#include "data/orders.hpp"

namespace lockstep::recipes {
namespace {

using Rows = KeptFeatures::Rows;

/// Gives a row of a table in the place of each example, which it does not read.
class LookedUp final : public data::InPlaceStage {
 public:
  LookedUp(data::SharedExamples input, std::shared_ptr<const Rows> rows,
           std::shared_ptr<const Arrays> table)
      : InPlaceStage(std::move(input)), rows_(std::move(rows)), table_(std::move(table)) {}

  Arrays get(std::int64_t position) const override {
    Arrays example;
    for (const auto& [name, column] : *table_) example.set(name, column.row(table_row(position)));
    return example;
  }
  const Arrays* table() const override { return table_.get(); }
  std::int64_t table_row(std::int64_t position) const override {
    return rows_->at(identity(position));
  }

 private:
  std::shared_ptr<const Rows> rows_;
  std::shared_ptr<const Arrays> table_;
};

Rows rows_of(const data::Dataset& dataset) {
  const data::SharedExamples examples = state_of(dataset).open_pass(0);
  Rows rows;
  for (std::int64_t i = 0; i < examples->size(); ++i) rows[examples->identity(i)] = i;
  return rows;
}

data::Dataset::State known_part(const data::Dataset& part, const Rows& rows) {
  const data::SharedExamples examples = state_of(part).open_pass(0);
  std::vector<std::int64_t> known;
  for (std::int64_t i = 0; i < examples->size(); ++i) {
    if (rows.contains(examples->identity(i))) known.push_back(i);
  }
  if (known.empty()) {
    fail(ErrorKind::bad_data, "all {} images in a part of the data are bad, from {} on.",
         examples->size(), Subject(examples->describe(0)), Hint("Mend or remove them."));
  }
  data::Dataset::State state = state_of(data::subset(part, std::move(known)));
  state.skip_logs.clear();
  return state;
}

}  // namespace

KeptFeatures::KeptFeatures(const data::Dataset& images, Arrays table)
    : rows_(std::make_shared<const Rows>(rows_of(images))),
      table_(std::make_shared<const Arrays>(std::move(table))) {}

data::Dataset KeptFeatures::sound_images(const data::Dataset& part) const {
  return data::from_state(known_part(part, *rows_));
}

data::Dataset KeptFeatures::rows_for(const data::Dataset& part) const {
  data::Dataset::State state = known_part(part, *rows_);
  state.open = [input = state.open, rows = rows_, table = table_](const Random& pass) {
    return std::make_shared<LookedUp>(input(pass), rows, table);
  };
  return data::from_state(std::move(state));
}

data::Dataset among(const data::Dataset& part, const data::Dataset& others) {
  return data::from_state(known_part(part, rows_of(others)));
}

}  // namespace lockstep::recipes
