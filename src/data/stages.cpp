#include "data/stages.hpp"

#include <algorithm>
#include <mutex>
#include <optional>
#include <typeinfo>

#include "core/call_site.hpp"
#include "core/fail.hpp"

namespace lockstep::data {
namespace {

class Mapped final : public InPlaceStage {
 public:
  Mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
         const Random& random, SourceLine where)
      : InPlaceStage(std::move(input)),
        transform_(std::move(transform)),
        random_(random),
        where_(where) {}

  Arrays get(std::int64_t position) const override {
    Arrays example = input().get(position);
    Random random = random_.fork(identity(position));
    try {
      return (*transform_)(std::move(example), random);
    } catch (const std::exception&) {
      rethrow_with_context(*this, position, where_);
    }
  }

 private:
  std::shared_ptr<const RandomTransform> transform_;
  Random random_;
  SourceLine where_;
};

/// It fills as it is read, so a process holds only the examples that it has needed.
class Cached final : public InPlaceStage {
 public:
  explicit Cached(SharedExamples input) : InPlaceStage(std::move(input)), held_(size()) {}

  Arrays get(std::int64_t position) const override {
    std::unique_lock lock(mutex_);
    if (!held_[position]) {
      lock.unlock();
      Arrays example = input().get(position);
      lock.lock();
      if (!held_[position]) held_[position] = std::move(example);
    }
    return *held_[position];
  }

 private:
  mutable std::mutex mutex_;
  mutable std::vector<std::optional<Arrays>> held_;
};

class Zipped final : public InPlaceStage {
 public:
  Zipped(SharedExamples left, SharedExamples right, SourceLine where)
      : InPlaceStage(std::move(left)), right_(std::move(right)), where_(where) {}

  std::int64_t size() const override { return std::min(input().size(), right_->size()); }

  Arrays get(std::int64_t position) const override {
    Arrays example = input().get(position);
    for (const auto& [name, feature] : right_->get(position)) {
      if (example.contains(name)) {
        const CallSite site(where_);
        fail("both sides of zip() have a feature \"{}\".", name,
             Hint("Rename one of them in a map()."));
      }
      example.set(name, feature);
    }
    return example;
  }

 private:
  SharedExamples right_;
  SourceLine where_;
};

}  // namespace

SharedExamples mapped(SharedExamples input, std::shared_ptr<const RandomTransform> transform,
                      const Random& random, SourceLine where) {
  return std::make_shared<Mapped>(std::move(input), std::move(transform), random, where);
}

SharedExamples cached(SharedExamples input) {
  if (input->table() != nullptr) return input;
  return std::make_shared<Cached>(std::move(input));
}

SharedExamples zipped(SharedExamples left, SharedExamples right, SourceLine where) {
  return std::make_shared<Zipped>(std::move(left), std::move(right), where);
}

void rethrow_with_context(const Examples& examples, std::int64_t position, SourceLine where) {
  const CallSite site(where);
  try {
    throw;
  } catch (const Error& error) {
    if (typeid(error) != typeid(Error)) throw;
    fail_from(error, "{}: {}", Subject(examples.describe(position)), error.problem());
  } catch (const std::runtime_error& error) {
    // With no class of its own to lose, this is the standard way to say that an input is bad.
    if (typeid(error) != typeid(std::runtime_error)) throw;
    const std::string example = examples.describe(position);
    throw Error(ErrorKind::bad_data, example + ": " + error.what(),
                {.subject = example, .cause = std::current_exception()});
  }
}

}  // namespace lockstep::data
