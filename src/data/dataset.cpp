#include <algorithm>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/batches.hpp"
#include "data/orders.hpp"
#include "data/scan.hpp"
#include "data/skipping.hpp"
#include "data/stages.hpp"

namespace lockstep::data {
namespace {

using State = Dataset::State;
using Stage = std::function<SharedExamples(SharedExamples input, const Random& random)>;
using Join = std::function<SharedExamples(SharedExamples own, SharedExamples other)>;

constexpr int most_threads = 1024;
/// Positions may be added and multiplied a little without overflow.
constexpr std::int64_t most_examples = std::int64_t{1} << 48;

/// The stage that is being added, for the errors of later ones.
std::string this_stage(std::string_view name) {
  const std::string line = to_string(CallSite::current());
  return fmt::format("{}{}{}", name, line.empty() ? "" : " at ", line);
}

Random pass_random(const State& state, std::int64_t number) {
  // The name keeps the data's streams apart from those of a model that has the same seed.
  return Random(state.seed).fork("data").fork(number);
}

State with_stage(State state, Stage stage) {
  state.open = [input = std::move(state.open), stage = std::move(stage), number = state.stages++](
                   const Random& pass) { return stage(input(pass), pass.fork(number)); };
  return state;
}

State with_map(const State& state, RandomTransform transform) {
  state.allow("map()");
  if (!transform) fail("map() was given an empty function.");
  return with_stage(state,
                    [shared = std::make_shared<const RandomTransform>(std::move(transform)),
                     line = CallSite::current()](SharedExamples input, const Random& random) {
                      return mapped(std::move(input), shared, random, line);
                    });
}

Dataset with_stride(const State& input, std::int64_t begin, std::int64_t step, std::int64_t count) {
  State state = with_stage(input, [=](SharedExamples examples, const Random&) {
    return strided(std::move(examples), begin, step, count);
  });
  state.size = count;
  return from_state(std::move(state));
}

Dataset joined(const State& own, const State& other, std::int64_t size, Join join) {
  State state =
      with_stage(own, [other, join = std::move(join)](SharedExamples input, const Random& random) {
        return join(std::move(input), other.open(random.fork(other.seed)));
      });
  state.size = size;
  for (const auto mark : {&State::shuffled_by, &State::randomised_by, &State::repeated_by}) {
    if ((state.*mark).empty()) state.*mark = other.*mark;
  }
  state.skip_logs.insert(state.skip_logs.end(), other.skip_logs.begin(), other.skip_logs.end());
  return from_state(std::move(state));
}

void require_an_end(const State& state, std::string_view stage) {
  state.allow(stage, state.size == endless ? state.repeated_by : "", "it would never be done");
}

/// The examples of a dataset whose passes must all be alike.
SharedExamples fixed_examples(const State& state, std::string_view stage, std::string_view harm) {
  state.allow(stage, state.shuffled_by, harm);
  state.allow(stage, state.randomised_by, harm);
  require_an_end(state, stage);
  return state.open_pass(0);
}

/// What a pass reads.
SharedExamples readable_pass(const State& state, std::int64_t number) {
  SharedExamples examples = state.open_pass(number);
  // A table's rows are in memory, and cannot fail.
  if (state.skip_logs.empty() || examples->table() != nullptr) return examples;
  return with_stand_ins(std::move(examples), state.skip_logs.front(),
                        pass_random(state, number).fork("stand-ins"));
}

}  // namespace

SharedExamples State::open_pass(std::int64_t number) const {
  return open(pass_random(*this, number));
}

void State::allow(std::string_view stage, const std::string& earlier, std::string_view harm) const {
  if (batch_size > 0) {
    fail(ErrorKind::invalid_state,
         "{} works on single examples, but this dataset is already batched.", stage,
         Hint("Call {} before batch().", stage));
  }
  if (earlier.empty()) return;
  fail(ErrorKind::invalid_state, "{} cannot follow the {}: {}.", stage, earlier, harm,
       Hint("Call {} first.", stage));
}

Dataset from_state(State state) {
  return handle_to<Dataset>(std::make_shared<const State>(std::move(state)));
}

Dataset from_source(SharedExamples source, std::shared_ptr<SkipLog> log) {
  const std::int64_t size = source->size();
  State state{.open = [source = std::move(source)](const Random&) { return source; }, .size = size};
  if (log) state.skip_logs.push_back(std::move(log));
  return from_state(std::move(state));
}

Dataset subset(const Dataset& dataset, Positions positions) {
  const auto shared = std::make_shared<const Positions>(std::move(positions));
  State state = with_stage(state_of(dataset), [shared](SharedExamples input, const Random&) {
    return selected(std::move(input), shared);
  });
  state.size = std::ssize(*shared);
  return from_state(std::move(state));
}

Dataset Dataset::map(Transform transform, Location where) const {
  const CallSite site(where);
  if (!transform) return map(RandomTransform(), where);
  return from_state(with_map(*state_, [transform = std::move(transform)](Arrays example, Random&) {
    return transform(std::move(example));
  }));
}

Dataset Dataset::map(RandomTransform transform, Location where) const {
  const CallSite site(where);
  State state = with_map(*state_, std::move(transform));
  state.randomised_by = this_stage("random map()");
  return from_state(std::move(state));
}

Dataset Dataset::filter(const Predicate& keep, Location where) const {
  const CallSite site(where);
  if (!keep) fail("filter() was given an empty function.");
  const SharedExamples examples =
      fixed_examples(*state_, "filter()", "it is decided once, and passes would differ");
  Positions kept = scan(*examples, state_->skip_log(), [&](std::int64_t position) {
    const Arrays example = examples->get(position);
    try {
      return keep(example);
    } catch (const std::exception&) {
      rethrow_with_context(*examples, position, CallSite::current());
    }
  });
  if (kept.empty()) {
    fail("filter() keeps none of the {} examples.", state_->size, Hint("Check its condition."));
  }
  return subset(*this, std::move(kept));
}

Dataset Dataset::cache(Location where) const {
  const CallSite site(where);
  State state = *state_;
  state.open = [held = cached(fixed_examples(state, "cache()", "every epoch would be the same"))](
                   const Random&) { return held; };
  return from_state(std::move(state));
}

Dataset Dataset::shuffle(ShuffleOptions options, Location where) const {
  const CallSite site(where);
  require_an_end(*state_, "shuffle()");
  if (options.buffer < 0) fail("a shuffle's buffer cannot hold {} examples.", options.buffer);
  State state = with_stage(*state_, [options](SharedExamples input, const Random& random) {
    auto order = std::make_shared<Positions>(random_order(input->size(), random, options.buffer));
    return selected(std::move(input), std::move(order));
  });
  state.shuffled_by = this_stage("shuffle()");
  return from_state(std::move(state));
}

Dataset Dataset::repeat(std::int64_t count, Location where) const {
  const CallSite site(where);
  require_an_end(*state_, "repeat()");
  if (count < 1 || (count != endless && count > most_examples / state_->size)) {
    fail("cannot repeat {} examples {} times.", state_->size, count,
         Hint("Leave out the count to repeat for ever."));
  }
  State state = *state_;
  state.size = count == endless ? endless : count * state.size;
  state.open = [input = state.open, size = state.size, number = state.stages++](
                   const Random& pass) { return repeated(input, pass.fork(number), size); };
  state.repeated_by = this_stage("repeat()");
  return from_state(std::move(state));
}

Dataset Dataset::take(std::int64_t count, Location where) const {
  const CallSite site(where);
  state_->allow("take()");
  if (count < 1) fail("take({}) would leave no examples.", count, Hint("Take at least one."));
  return with_stride(*state_, 0, 1, std::min(count, state_->size));
}

Dataset Dataset::skip(std::int64_t count, Location where) const {
  const CallSite site(where);
  state_->allow("skip()", state_->shuffled_by,
                "it would leave out other examples in each epoch (data::split sets some aside)");
  if (count < 0 || count >= std::min(state_->size, most_examples)) {
    fail("cannot skip {} of {} examples.", count, state_->size, Hint("Leave at least one."));
  }
  return with_stride(*state_, count, 1, state_->size == endless ? endless : state_->size - count);
}

Dataset Dataset::shard(int part, int parts, Location where) const {
  const CallSite site(where);
  state_->allow("shard()", state_->shuffled_by, "examples would change shards between epochs");
  if (part < 0 || part >= parts) fail("there is no part {} among {} parts.", part, parts);
  if (part >= state_->size) {
    fail("part {} of {} examples would be empty.", part, state_->size, Hint("Use fewer parts."));
  }
  return with_stride(*state_, part, parts,
                     state_->size == endless ? endless : (state_->size - part - 1) / parts + 1);
}

Dataset Dataset::zip(const Dataset& other, Location where) const {
  const CallSite site(where);
  state_->allow("zip()");
  other.state_->allow("zip()");
  const auto [shorter, longer] = std::minmax(state_->size, other.state_->size);
  if (shorter != longer && longer != endless) {
    fail("zip() was given {} and {} examples.", state_->size, other.state_->size,
         Hint("Check that they belong together, or take({}).", shorter));
  }
  return joined(*state_, *other.state_, shorter,
                [line = CallSite::current()](SharedExamples left, SharedExamples right) {
                  return zipped(std::move(left), std::move(right), line);
                });
}

Dataset Dataset::concatenate(const Dataset& other, Location where) const {
  const CallSite site(where);
  require_an_end(*state_, "concatenate()");
  other.state_->allow("concatenate()");
  const std::int64_t more = other.state_->size;
  return joined(*state_, *other.state_, more == endless ? endless : state_->size + more,
                concatenated);
}

Dataset Dataset::batch(std::int64_t size, BatchOptions options, Location where) const {
  const CallSite site(where);
  if (state_->batch_size > 0) {
    fail(ErrorKind::invalid_state, "this dataset is already in batches of {}.", state_->batch_size,
         Hint("Call batch() once."));
  }
  if (size < 1) fail("a batch needs at least one row, but its size is {}.", size);
  if (options.drop_remainder && size > state_->size) {
    fail("{} examples do not fill one batch of {}, and the remainder is dropped.", state_->size,
         size, Hint("Use a smaller batch, or keep the remainder."));
  }
  State state = *state_;
  state.batch_size = size;
  state.batch = options;
  return from_state(std::move(state));
}

Dataset Dataset::map_batches(Transform transform, Location where) const {
  if (!transform) return map_batches(RandomTransform(), where);
  return map_batches([transform = std::move(transform)](
                         Arrays batch, Random&) { return transform(std::move(batch)); },
                     where);
}

Dataset Dataset::map_batches(RandomTransform transform, Location where) const {
  const CallSite site(where);
  (void)batches();
  if (!transform) fail("map_batches() was given an empty function.");
  State state = *state_;
  state.batch_stages.push_back(
      {std::make_shared<const RandomTransform>(std::move(transform)), CallSite::current()});
  return from_state(std::move(state));
}

Dataset renamed(const Dataset& dataset, const Named<std::string>& sources) {
  const auto rename = [sources](const Arrays& batch, Random&) {
    Arrays result = batch;
    for (const auto& [name, source] : sources) result.erase(source);
    for (const auto& [name, source] : sources) result.set(name, batch[source]);
    return result;
  };
  State state = state_of(dataset);
  state.batch_stages.push_back(
      {std::make_shared<const RandomTransform>(rename), CallSite::current(), false});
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
  const bool drops = state_->batch.drop_remainder && state_->size != endless;
  return state_->size - (drops ? state_->size % state_->batch_size : 0);
}

std::int64_t Dataset::batches(Location where) const {
  const CallSite site(where);
  if (state_->batch_size == 0) {
    fail(ErrorKind::invalid_state, "this dataset is not batched.", Hint("Add .batch(size) to it."));
  }
  return state_->size == endless ? endless : (examples() - 1) / state_->batch_size + 1;
}

std::int64_t Dataset::batch_size() const { return state_->batch_size; }

Arrays Dataset::example(std::int64_t position, Location where) const {
  const CallSite site(where);
  if (position < 0 || position >= examples()) {
    fail(ErrorKind::out_of_range, "there is no example {} in a dataset of {}.", position,
         examples());
  }
  return readable_pass(*state_, 0)->get(position);
}

Array Dataset::column(const std::string& feature, Location where) const {
  const CallSite site(where);
  if (state_->size == endless) {
    fail(ErrorKind::invalid_state, "column() would never be done.",
         Hint("Call it before repeat()."));
  }
  const SharedExamples all = strided(state_->open_pass(0), 0, 1, examples());
  if (const Array* whole = all->table() != nullptr ? all->table()->find(feature) : nullptr) {
    std::int64_t in_place = 0;
    while (in_place < all->size() && all->table_row(in_place) == in_place) ++in_place;
    if (in_place == all->size()) return whole->rows(0, in_place);
  }
  std::vector<Arrays> rows(all->size());
  const auto good = std::make_shared<Positions>(scan(*all, state_->skip_log(), [&](std::int64_t i) {
    rows[i].set(feature, all->peek(i, feature)[feature]);
    return true;
  }));
  std::erase_if(rows, [](const Arrays& row) { return row.empty(); });
  return stack(*selected(all, good), 0, rows)[feature];
}

Pass Dataset::pass(std::int64_t number, Location where) const {
  const CallSite site(where);
  const std::int64_t count = batches(where);
  return make_pass(
      {readable_pass(*state_, number), examples(), state_->batch_size, count, CallSite::current(),
       state_->batch_stages, pass_random(*state_, number).fork("batches")},
      state_->prefetch);
}

}  // namespace lockstep::data
