#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "data/stages.hpp"

namespace lockstep::data {
namespace {

using Getter = std::function<Arrays(std::int64_t position)>;

class UsersSource final : public Examples {
 public:
  UsersSource(std::int64_t count, Getter get, SourceLine where)
      : count_(count), get_(std::move(get)), where_(where) {}

  std::int64_t size() const override { return count_; }
  std::string describe(std::int64_t position) const override {
    return fmt::format("example {}", position);
  }

  Arrays get(std::int64_t position) const override {
    try {
      return get_(position);
    } catch (const std::exception&) {
      rethrow_with_context(*this, position, where_);
    }
  }

 private:
  std::int64_t count_;
  Getter get_;
  SourceLine where_;
};

}  // namespace

Dataset from_function(std::int64_t count, Getter get, SourceOptions options, Location where) {
  const CallSite site(where);
  if (count < 1) fail("a dataset needs at least one example, but the count is {}.", count);
  if (!get) fail("from_function() was given an empty function.");
  Dataset::State state = state_of(
      from_source(std::make_shared<UsersSource>(count, std::move(get), CallSite::current()),
                  skip_log_if(options.skip_bad_records)));
  if (count == endless) state.repeated_by = "endless from_function()";
  return from_state(std::move(state));
}

}  // namespace lockstep::data
