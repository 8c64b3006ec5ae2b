#include "tune/space.hpp"

#include <cmath>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "tune/table.hpp"

namespace lockstep::tune {
namespace {

constexpr int most_steps = 1000000;

Range interval(Range::Kind kind, double low, double high) {
  if (!(low < high) || !std::isfinite(high - low)) {
    fail("a range cannot go from {} to {}.", low, high,
         Hint("Give two finite numbers, the lower first."));
  }
  Range range{};
  range.kind = kind;
  range.low = low;
  range.high = high;
  return range;
}

void validate(const std::string& name, const Range& range) {
  if (name.empty() || is_own_column(name)) {
    fail("a parameter cannot be called \"{}\" in trials.csv.", name, Hint("Give it another name."));
  }
  if (range.kind == Range::Kind::list && range.list.empty()) {
    fail("the space is empty, as \"{}\" has no values.", name, Hint("Give it at least one."));
  }
  std::set<std::string_view> seen;
  for (const Value& value : range.list) {
    if (seen.insert(value.text).second) continue;
    fail("\"{}\" has the value {} twice.", name, value.text, Hint("List each once."));
  }
}

Value draw_from(const Range& range, Random random) {
  if (range.kind == Range::Kind::list) return range.list[random.below(std::ssize(range.list))];
  if (range.kind == Range::Kind::uniform) return random.uniform(range.low, range.high);
  const double value = std::exp(random.uniform(std::log(range.low), std::log(range.high)));
  return std::clamp(value, range.low, range.high);
}

}  // namespace

Value::Value(double number) : text(fmt::format("{}", number)) {}

Range steps(double first, double end, int count, Location where) {
  const CallSite site(where);
  if (count < 1 || count > most_steps || first == end || !std::isfinite(end - first)) {
    fail("there cannot be {} steps from {} to {}.", count, first, end,
         Hint("Give two different ends, and 1 to {} steps.", with_commas(most_steps)));
  }
  const bool are_whole =
      first == std::floor(first) && end == std::floor(end) && std::abs(end - first) >= count;
  std::vector<Value> values;
  values.reserve(count);
  for (int i = 0; i < count; ++i) {
    const double value = first + (end - first) * i / count;
    // Twelve digits make 0.3 of 0.30000000000000004.
    values.push_back(are_whole ? Value(std::floor(value)) : fmt::format("{:.12g}", value));
  }
  return values;
}

Range uniform(double low, double high, Location where) {
  const CallSite site(where);
  return interval(Range::Kind::uniform, low, high);
}

Range log_uniform(double low, double high, Location where) {
  const CallSite site(where);
  if (low <= 0) fail("a log-uniform range cannot begin at {}.", low, Hint("Begin above 0."));
  return interval(Range::Kind::log_uniform, low, high);
}

std::string to_string(const Range& range) {
  if (range.kind != Range::Kind::list) {
    return fmt::format("{}uniform:{}:{}", range.kind == Range::Kind::uniform ? "" : "log-",
                       range.low, range.high);
  }
  std::string text;
  for (const Value& value : range.list) text += "," + value.text;
  return text.erase(0, 1);
}

Sampler::Sampler(Space space, const ScanOptions& options)
    : space_(std::move(space)), random_(Random(options.seed).fork("scan")) {
  if (space_.empty())
    fail("the space is empty.", Hint("Give at least one parameter, with its values."));
  if (options.trials < 0) fail("a scan cannot have {} trials.", options.trials);
  if (!(options.fraction >= 0 && options.fraction <= 1)) {
    fail("the fraction of the grid must lie between 0 and 1, but is {}.", options.fraction);
  }
  const bool has_limit = options.trials > 0 || options.time_limit.count() > 0;
  for (const auto& [name, range] : space_) {
    validate(name, range);
    const bool is_list = range.kind == Range::Kind::list;
    if (!is_list && (options.fraction > 0 || !has_limit)) {
      fail("\"{}\" is {}, so there is no grid to go through or to take a fraction of.", name,
           to_string(range), Hint("Give a number of trials, or use steps."));
    }
    is_continuous_ = is_continuous_ || !is_list;
    const bool fits = is_list && count_ <= data::endless / std::ssize(range.list);
    count_ = fits ? count_ * std::ssize(range.list) : data::endless;
  }
  is_random_ = is_continuous_ || options.trials > 0 || options.fraction > 0;
  if (options.fraction > 0 && options.fraction < 1) {
    count_ = std::max(1LL, std::llround(options.fraction * static_cast<double>(count_)));
  }
  if (options.trials > 0) count_ = std::min(count_, options.trials);
}

Point Sampler::point(std::int64_t trial) {
  if (!is_random_) return on_grid(trial - 1);
  // To use up a grid of n points takes about n log n draws, which is nothing beside n trials.
  while (std::ssize(drawn_) < trial) {
    Point next = draw(attempts_++);
    if (is_continuous_ || seen_.emplace(next.begin(), next.end()).second) {
      drawn_.push_back(std::move(next));
    }
  }
  return drawn_[trial - 1];
}

Point Sampler::on_grid(std::int64_t position) const {
  Point point;
  for (const std::string& name : space_.names()) point.set(name, {});
  for (auto entry = space_.end(); entry != space_.begin();) {
    const auto& [name, range] = *--entry;
    point.set(name, range.list[position % std::ssize(range.list)].text);
    position /= std::ssize(range.list);
  }
  return point;
}

Point Sampler::draw(std::uint64_t attempt) const {
  Point point;
  for (const auto& [name, range] : space_) {
    point.set(name, draw_from(range, random_.fork(attempt).fork(name)).text);
  }
  return point;
}

}  // namespace lockstep::tune
