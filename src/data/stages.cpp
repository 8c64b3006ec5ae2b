#include "data/stages.hpp"

#include <numeric>

#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::data {
namespace {

class Mapped final : public Examples {
 public:
  Mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
         const Random& random, Location where)
      : input_(std::move(input)),
        transform_(std::move(transform)),
        random_(random),
        where_(where) {}

  std::int64_t size() const override { return input_->size(); }
  std::string describe(std::int64_t position) const override { return input_->describe(position); }
  std::int64_t identity(std::int64_t position) const override { return input_->identity(position); }

  Arrays get(std::int64_t position) const override {
    Arrays example = input_->get(position);
    Random random = random_.fork(identity(position));
    try {
      return (*transform_)(std::move(example), random);
    } catch (const Error& error) {
      fail_at(position, error.message());
    } catch (const std::exception& error) {
      fail_at(position, error.what());
    }
  }

 private:
  [[noreturn]] void fail_at(std::int64_t position, const char* cause) const {
    const CallSite site(where_);
    fail("{}: {}", describe(position), cause);
  }

  SharedExamples input_;
  std::shared_ptr<const RandomTransform> transform_;
  Random random_;
  Location where_;
};

/// Some of the input's examples, in any order.
class Selected final : public Examples {
 public:
  Selected(SharedExamples input, std::vector<std::int64_t> order)
      : input_(std::move(input)), order_(std::move(order)) {}

  std::int64_t size() const override { return std::ssize(order_); }
  Arrays get(std::int64_t position) const override { return input_->get(order_[position]); }
  std::string describe(std::int64_t position) const override {
    return input_->describe(order_[position]);
  }
  std::int64_t identity(std::int64_t position) const override {
    return input_->identity(order_[position]);
  }
  const Arrays* table() const override { return input_->table(); }

 private:
  SharedExamples input_;
  std::vector<std::int64_t> order_;
};

std::vector<std::int64_t> count_to(std::int64_t count) {
  std::vector<std::int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

}  // namespace

SharedExamples mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
                      const Random& random, Location where) {
  return std::make_shared<Mapped>(std::move(input), std::move(transform), random, where);
}

SharedExamples shuffled(SharedExamples input, Random random) {
  // Fisher and Yates, spelled out: std::shuffle's order differs between standard libraries.
  std::vector<std::int64_t> order = count_to(input->size());
  for (std::int64_t left = std::ssize(order); left > 1; --left) {
    std::swap(order[left - 1], order[random.below(left)]);
  }
  return std::make_shared<Selected>(std::move(input), std::move(order));
}

SharedExamples first(SharedExamples input, std::int64_t count) {
  return std::make_shared<Selected>(std::move(input), count_to(count));
}

}  // namespace lockstep::data
