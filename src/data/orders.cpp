#include "data/orders.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>

namespace lockstep::data {
namespace {

/// Examples that each lie at some position of other examples.
class View : public Examples {
 public:
  explicit View(std::int64_t size) : size_(size) {}

  std::int64_t size() const final { return size_; }
  Arrays get(std::int64_t position) const final {
    const Place place = locate(position);
    return place.examples->get(place.position);
  }
  Arrays peek(std::int64_t position, const std::string& feature) const final {
    const Place place = locate(position);
    return place.examples->peek(place.position, feature);
  }
  std::string describe(std::int64_t position) const final {
    const Place place = locate(position);
    return place.examples->describe(place.position);
  }
  std::int64_t table_row(std::int64_t position) const final {
    const Place place = locate(position);
    return place.examples->table_row(place.position);
  }
  std::uint64_t identity(std::int64_t position) const final {
    const Place place = locate(position);
    const std::uint64_t own = place.examples->identity(place.position);
    return place.branch == 0 ? own : Random(own).fork(place.branch).bits();
  }

 protected:
  struct Place {
    SharedExamples examples;
    std::int64_t position;
    /// Tells apart examples whose own identities may be equal, so that they draw differently.
    std::int64_t branch = 0;
  };
  [[nodiscard]] virtual Place locate(std::int64_t position) const = 0;

 private:
  std::int64_t size_;
};

class Selected final : public View {
 public:
  Selected(SharedExamples input, std::shared_ptr<const Positions> positions)
      : View(std::ssize(*positions)), input_(std::move(input)), positions_(std::move(positions)) {}

  const Arrays* table() const override { return input_->table(); }

 private:
  Place locate(std::int64_t position) const override { return {input_, (*positions_)[position]}; }

  SharedExamples input_;
  std::shared_ptr<const Positions> positions_;
};

class Strided final : public View {
 public:
  Strided(SharedExamples input, std::int64_t begin, std::int64_t step, std::int64_t count)
      : View(count), input_(std::move(input)), begin_(begin), step_(step) {}

  const Arrays* table() const override { return input_->table(); }

 private:
  Place locate(std::int64_t position) const override { return {input_, begin_ + position * step_}; }

  SharedExamples input_;
  std::int64_t begin_;
  std::int64_t step_;
};

class Repeated final : public View {
 public:
  Repeated(Opener open, const Random& random, std::int64_t count)
      : View(count), open_(std::move(open)), random_(random), first_(open_(random_.fork(0))) {}

  const Arrays* table() const override { return first_->table(); }

 private:
  Place locate(std::int64_t position) const override {
    const std::int64_t round = position / first_->size();
    return {round == 0 ? first_ : plan_of(round), position % first_->size(), round};
  }

  /// Old plans go only when a round is later than all before it. So reading in order holds a few,
  /// and reading at random, under a shuffle, does not plan each round over and over.
  [[nodiscard]] SharedExamples plan_of(std::int64_t round) const {
    const std::lock_guard lock(mutex_);
    if (const auto known = plans_.find(round); known != plans_.end()) return known->second;
    if (plans_.upper_bound(round) == plans_.end()) {
      plans_.erase(plans_.begin(), plans_.lower_bound(round - 2));
    }
    return plans_.emplace(round, open_(random_.fork(round))).first->second;
  }

  Opener open_;
  Random random_;
  SharedExamples first_;
  mutable std::mutex mutex_;
  mutable std::map<std::int64_t, SharedExamples> plans_;
};

class Concatenated final : public View {
 public:
  Concatenated(SharedExamples first, SharedExamples second)
      : View(second->size() == endless ? endless : first->size() + second->size()),
        first_(std::move(first)),
        second_(std::move(second)) {}

 private:
  Place locate(std::int64_t position) const override {
    if (position < first_->size()) return {first_, position, -1};
    return {second_, position - first_->size(), -2};
  }

  SharedExamples first_;
  SharedExamples second_;
};

}  // namespace

Positions random_order(std::int64_t count, Random random, std::int64_t buffer) {
  // Fisher and Yates, spelled out: std::shuffle's order differs between standard libraries.
  Positions order(count);
  std::iota(order.begin(), order.end(), 0);
  if (buffer == 0) {
    for (std::int64_t left = count; left > 1; --left) {
      std::swap(order[left - 1], order[random.below(left)]);
    }
    return order;
  }
  // The buffer is the stretch that starts at `next`.
  for (std::int64_t next = 0; next < count; ++next) {
    std::swap(order[next], order[next + random.below(std::min(buffer, count - next))]);
  }
  return order;
}

SharedExamples selected(SharedExamples input, std::shared_ptr<const Positions> positions) {
  return std::make_shared<Selected>(std::move(input), std::move(positions));
}

SharedExamples strided(SharedExamples input, std::int64_t begin, std::int64_t step,
                       std::int64_t count) {
  return std::make_shared<Strided>(std::move(input), begin, step, count);
}

SharedExamples repeated(Opener open, const Random& random, std::int64_t count) {
  return std::make_shared<Repeated>(std::move(open), random, count);
}

SharedExamples concatenated(SharedExamples first, SharedExamples second) {
  return std::make_shared<Concatenated>(std::move(first), std::move(second));
}

}  // namespace lockstep::data
