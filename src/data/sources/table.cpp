#include "data/sources/table.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"

namespace lockstep::data {
namespace {

class Table final : public Examples {
 public:
  Table(Arrays features, std::string row_name)
      : features_(std::move(features)), row_name_(std::move(row_name)) {}

  std::int64_t size() const override { return features_.begin()->second.shape()[0]; }
  const Arrays* table() const override { return &features_; }
  std::string describe(std::int64_t position) const override {
    return fmt::format("{} {}", row_name_, position);
  }

  Arrays get(std::int64_t position) const override {
    Arrays example;
    for (const auto& [name, column] : features_) example.set(name, column.row(position));
    return example;
  }

 private:
  Arrays features_;
  std::string row_name_;
};

}  // namespace

Dataset table(Arrays features, std::string row_name) {
  if (features.empty()) fail("a dataset needs at least one feature.");
  const auto& [first_name, first] = *features.begin();
  for (const auto& [name, column] : features) {
    if (column.shape().rank() == 0 || column.shape()[0] == 0) {
      fail("\"{}\" is {}, which has no rows.\n  Give each feature a row for each example.", name,
           to_string(type_of(column)));
    }
    if (column.shape()[0] != first.shape()[0]) {
      fail("\"{}\" has {} rows, but \"{}\" has {}.\n  Give each feature a row for each example.",
           name, column.shape()[0], first_name, first.shape()[0]);
    }
  }
  return from_source(std::make_shared<Table>(std::move(features), std::move(row_name)));
}

Dataset arrays(Arrays features, Location where) {
  const CallSite site(where);
  return table(std::move(features), "row");
}

}  // namespace lockstep::data
