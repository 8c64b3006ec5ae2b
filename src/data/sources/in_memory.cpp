#include "data/sources/in_memory.hpp"

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"

namespace lockstep::data {
namespace {

Arrays with_row(Arrays example, const Arrays& columns, std::int64_t row) {
  for (const auto& [name, column] : columns) example.set(name, column.row(row));
  return example;
}

class InMemory final : public Examples {
 public:
  InMemory(Arrays features, TextOfExample describe)
      : features_(std::move(features)), describe_(std::move(describe)) {}

  std::int64_t size() const override { return features_.begin()->second.shape()[0]; }
  const Arrays* table() const override { return &features_; }
  std::string describe(std::int64_t position) const override { return describe_(position); }
  Arrays get(std::int64_t position) const override { return with_row({}, features_, position); }

 private:
  Arrays features_;
  TextOfExample describe_;
};

class Annotated final : public InPlaceStage {
 public:
  Annotated(SharedExamples input, Arrays columns)
      : InPlaceStage(std::move(input)), columns_(std::move(columns)) {}

  Arrays get(std::int64_t position) const override {
    return with_row(input().get(position), columns_, position);
  }
  Arrays peek(std::int64_t position, const std::string& feature) const override {
    return columns_.contains(feature) ? with_row({}, columns_, position) : get(position);
  }

 private:
  Arrays columns_;
};

class WithoutFeatures final : public InPlaceStage {
 public:
  WithoutFeatures(SharedExamples input, std::vector<std::string> names)
      : InPlaceStage(std::move(input)), names_(std::move(names)) {}

  Arrays get(std::int64_t position) const override {
    Arrays example = input().get(position);
    for (const std::string& name : names_) example.erase(name);
    return example;
  }
  Arrays peek(std::int64_t position, const std::string& feature) const override {
    return input().peek(position, feature);
  }

 private:
  std::vector<std::string> names_;
};

}  // namespace

SharedExamples without_features(SharedExamples input, std::vector<std::string> names) {
  return std::make_shared<WithoutFeatures>(std::move(input), std::move(names));
}

SharedExamples in_memory(Arrays features, TextOfExample describe) {
  if (features.empty()) fail("a dataset needs at least one feature.");
  const auto& [first_name, first] = *features.begin();
  for (const auto& [name, column] : features) {
    if (column.shape().rank() == 0 || column.shape()[0] == 0) {
      fail("\"{}\" is {}, which has no rows.", name, to_string(type_of(column)),
           Hint("Give each feature a row for each example."));
    }
    if (column.shape()[0] != first.shape()[0]) {
      fail("\"{}\" has {} rows, but \"{}\" has {}.", name, column.shape()[0], first_name,
           first.shape()[0], Hint("Give each feature a row for each example."));
    }
  }
  return std::make_shared<InMemory>(std::move(features), std::move(describe));
}

SharedExamples annotated(SharedExamples input, Arrays columns) {
  return std::make_shared<Annotated>(std::move(input), std::move(columns));
}

Dataset arrays(Arrays features, Location where) {
  const CallSite site(where);
  return from_source(
      in_memory(std::move(features), [](std::int64_t row) { return fmt::format("row {}", row); }));
}

}  // namespace lockstep::data
