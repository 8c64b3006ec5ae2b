#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/batches.hpp"
#include "data/stages.hpp"

namespace lockstep::data {
namespace {

using State = Dataset::State;
using Stage = std::function<SharedExamples(SharedExamples input, const Random& random)>;

constexpr int most_threads = 1024;

Dataset from_state(State state) { return Dataset(std::make_shared<const State>(std::move(state))); }

State with_stage(State state, std::string_view name, Stage stage) {
  if (state.batch_size > 0) {
    fail(
        "{0}() works on single examples, but this dataset is already batched.\n"
        "  Call {0}() before batch().",
        name);
  }
  state.open = [input = std::move(state.open), stage = std::move(stage), number = state.stages++](
                   const Random& pass) { return stage(input(pass), pass.fork(number)); };
  return state;
}

SharedExamples open_pass(const State& state, std::int64_t number) {
  // The name keeps the data's streams apart from those of a model that has the same seed.
  return state.open(Random(state.seed).fork("data").fork(number));
}

}  // namespace

Dataset from_source(SharedExamples source) {
  const std::int64_t size = source->size();
  return from_state(
      {.open = [source = std::move(source)](const Random&) { return source; }, .size = size});
}

Dataset Dataset::map(Transform transform, Location where) const {
  if (!transform) return map(RandomTransform(), where);
  return map([transform = std::move(transform)](Arrays example,
                                                Random&) { return transform(std::move(example)); },
             where);
}

Dataset Dataset::map(RandomTransform transform, Location where) const {
  const CallSite site(where);
  if (!transform) fail("map() was given an empty function.");
  const auto stage = [shared = std::make_shared<const RandomTransform>(std::move(transform)),
                      line = CallSite::current()](SharedExamples input, const Random& random) {
    return mapped(std::move(input), shared, random, line);
  };
  return from_state(with_stage(*state_, "map", stage));
}

Dataset Dataset::shuffle(Location where) const {
  const CallSite site(where);
  return from_state(with_stage(*state_, "shuffle", shuffled));
}

Dataset Dataset::take(std::int64_t count, Location where) const {
  const CallSite site(where);
  if (count < 1) fail("take({}) would leave no examples.\n  Take at least one.", count);
  const std::int64_t kept = std::min(count, state_->size);
  State state = with_stage(*state_, "take", [kept](SharedExamples input, const Random&) {
    return first(std::move(input), kept);
  });
  state.size = kept;
  return from_state(std::move(state));
}

Dataset Dataset::batch(std::int64_t size, BatchOptions options, Location where) const {
  const CallSite site(where);
  if (state_->batch_size > 0) {
    fail("this dataset is already in batches of {}.\n  Call batch() once.", state_->batch_size);
  }
  if (size < 1) fail("a batch needs at least one row, but its size is {}.", size);
  if (options.drop_remainder && size > state_->size) {
    fail(
        "{} examples do not fill one batch of {}, and the remainder is dropped.\n"
        "  Use a smaller batch, or keep the remainder.",
        state_->size, size);
  }
  State state = *state_;
  state.batch_size = size;
  state.batch = options;
  return from_state(std::move(state));
}

Dataset Dataset::prefetch(PrefetchOptions options, Location where) const {
  const CallSite site(where);
  if (options.batches < 0 || options.threads < 0 || options.threads > most_threads) {
    fail("prefetch() needs 0 or more batches and 0 to {} threads, but got {} and {}.", most_threads,
         options.batches, options.threads);
  }
  State state = *state_;
  state.prefetch = options;
  return from_state(std::move(state));
}

Dataset Dataset::with_seed(std::uint64_t seed) const {
  State state = *state_;
  state.seed = seed;
  return from_state(std::move(state));
}

std::int64_t Dataset::examples() const {
  return state_->size - (state_->batch.drop_remainder ? state_->size % state_->batch_size : 0);
}

std::int64_t Dataset::batch_size() const { return state_->batch_size; }

Arrays Dataset::example(std::int64_t position, Location where) const {
  const CallSite site(where);
  if (position < 0 || position >= examples()) {
    fail("there is no example {} in a dataset of {}.", position, examples());
  }
  return open_pass(*state_, 0)->get(position);
}

Pass Dataset::pass(std::int64_t number, Location where) const {
  const CallSite site(where);
  if (state_->batch_size == 0) fail("this dataset is not batched.\n  Add .batch(size) to it.");
  return make_pass(
      {open_pass(*state_, number), examples(), state_->batch_size, CallSite::current()},
      state_->prefetch);
}

}  // namespace lockstep::data
