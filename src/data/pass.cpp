#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/batches.hpp"
#include "data/prefetcher.hpp"

namespace lockstep::data {

struct Pass::State {
  std::shared_ptr<const BatchPlan> plan;
  std::shared_ptr<Prefetcher> prefetcher;
};

/// A batch keeps the plan alive, but not the threads.
struct Batch::State {
  std::shared_ptr<const BatchPlan> plan;
  std::weak_ptr<Prefetcher> prefetcher;
  std::int64_t position;
};

namespace {

Arrays read_on_this_thread(const BatchPlan& plan, Rows rows) {
  const CallSite site(plan.where);
  std::vector<Arrays> examples(rows.size());
  for (std::int64_t i = 0; i < rows.size(); ++i) examples[i] = plan.examples->get(rows.begin + i);
  return plan.staged(stack(*plan.examples, rows.begin, examples), rows);
}

/// Only an example can tell the dtypes and shapes, so the batch's first one is decoded.
Arrays read_no_rows(const BatchPlan& plan, std::int64_t batch) {
  const std::int64_t begin = plan.rows(batch).begin;
  Arrays empty;
  for (const auto& [name, array] : read_on_this_thread(plan, {begin, begin + 1})) {
    empty.set(name, Array(array.dtype(), array.shape().with(0, 0)));
  }
  return empty;
}

}  // namespace

Pass make_pass(BatchPlan plan, const PrefetchOptions& options) {
  const auto shared = std::make_shared<const BatchPlan>(std::move(plan));
  return handle_to<Pass>(std::make_shared<Pass::State>(
      Pass::State{shared, std::make_shared<Prefetcher>(shared, options)}));
}

std::int64_t Pass::size() const { return state_->plan->batches; }

Batch Pass::operator[](std::int64_t position) const {
  if (position < 0 || position >= size()) {
    const CallSite site(state_->plan->where);
    fail(ErrorKind::out_of_range, "there is no batch {} in a pass of {}.", position, size());
  }
  return handle_to<Batch>(
      std::make_shared<Batch::State>(Batch::State{state_->plan, state_->prefetcher, position}));
}

std::int64_t Batch::rows() const { return state_->plan->rows(state_->position).size(); }

Arrays Batch::read(Location where) const { return read_part(0, 1, where); }

Arrays Batch::read_part(int part, int parts, Location where) const {
  const CallSite site(where);
  if (part < 0 || part >= parts) {
    fail(ErrorKind::out_of_range, "there is no part {} among {} parts.", part, parts);
  }
  return read_share(*this, {part, [=](std::int64_t rows) { return (rows + parts - 1) / parts; }});
}

Arrays read_share(const Batch& batch, const Share& share) {
  const Batch::State& state = state_of(batch);
  const BatchPlan& plan = *state.plan;
  const Rows owned = plan.rows(state.position, share);
  if (const Rows all = plan.rows(state.position); owned != all && plan.needs_all_rows()) {
    Arrays own;
    for (const auto& [name, feature] : read_share(batch, {}))
      own.set(name, feature.rows(owned.begin - all.begin, owned.end - all.begin));
    return own;
  }
  if (plan.examples->table() != nullptr) return plan.staged(gather(*plan.examples, owned), owned);
  if (owned.size() == 0) return read_no_rows(plan, state.position);
  if (const auto prefetcher = state.prefetcher.lock()) {
    return prefetcher->read(state.position, share);
  }
  return read_on_this_thread(plan, owned);
}

std::string Batch::describe(std::int64_t row) const {
  const Rows all = state_->plan->rows(state_->position);
  if (row < 0 || row >= all.size()) {
    fail(ErrorKind::out_of_range, "there is no row {} in a batch of {}.", row, all.size());
  }
  return state_->plan->examples->describe(all.begin + row);
}

}  // namespace lockstep::data
