#include "lockstep/splits.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/scan.hpp"

namespace lockstep::data {
namespace {

/// The examples to be split. The other members have an entry for each of `positions`.
struct Population {
  Positions positions;
  std::vector<std::int64_t> classes;
  std::vector<std::int64_t> groups;  ///< empty unless asked for

  [[nodiscard]] std::int64_t size() const { return std::ssize(positions); }
};

/// A feature's value as a string that is equal where the values are.
std::string value_of(const Examples& examples, std::int64_t position, const std::string& name) {
  if (name.empty()) return {};
  const Arrays example = examples.peek(position, name);
  const Array* feature = example.find(name);
  if (feature == nullptr) {
    fail(ErrorKind::unknown_name, "{} has no feature \"{}\" to split by.",
         Subject(examples.describe(position)), name,
         Hint("Its features are {}.", quoted_list(example.names())));
  }
  if (feature->dtype() != bytes) {
    return {reinterpret_cast<const char*>(feature->memory().data()), feature->memory().size()};
  }
  std::string joined;
  for (const std::string& text : feature->values<std::string>()) (joined += text) += '\0';
  return joined;
}

/// Numbers the distinct values at some positions, in the order in which they turn up.
std::vector<std::int64_t> numbered(const std::vector<std::string>& values, const Positions& at) {
  std::unordered_map<std::string_view, std::int64_t> known;
  std::vector<std::int64_t> numbers;
  numbers.reserve(at.size());
  for (const std::int64_t position : at) {
    numbers.push_back(known.try_emplace(values[position], known.size()).first->second);
  }
  return numbers;
}

Population survey(const Dataset& dataset, const SplitOptions& options, std::string_view call) {
  const Dataset::State& state = state_of(dataset);
  state.allow(call, state.shuffled_by, "examples would change sides between epochs");
  state.allow(call, state.repeated_by, "an example would be on both sides");
  const SharedExamples examples = state.open_pass(0);
  std::vector<std::string> classes(state.size);
  std::vector<std::string> groups(state.size);
  Population population;
  population.positions = scan(*examples, state.skip_log(), [&](std::int64_t position) {
    classes[position] = value_of(*examples, position, options.stratify);
    groups[position] = value_of(*examples, position, options.group);
    return true;
  });
  population.classes = numbered(classes, population.positions);
  if (!options.group.empty()) population.groups = numbered(groups, population.positions);
  return population;
}

/// Class after class, and at random within each. Whatever is dealt evenly along this order gives
/// each class its share to within one example.
Positions dealing_order(const Population& population, const Random& random) {
  Positions order = random_order(population.size(), random);
  std::ranges::stable_sort(order, {}, [&](std::int64_t i) { return population.classes[i]; });
  return order;
}

struct Group {
  std::vector<std::int64_t> members;
  std::map<std::int64_t, double> of_class;
};

/// The largest first, and equal ones at random.
std::vector<Group> list_groups(const Population& population, const Random& random) {
  const Positions places = random_order(std::ranges::max(population.groups) + 1, random);
  std::vector<Group> groups(places.size());
  for (std::int64_t i = 0; i < population.size(); ++i) {
    Group& group = groups[places[population.groups[i]]];
    group.members.push_back(i);
    ++group.of_class[population.classes[i]];
  }
  std::ranges::stable_sort(groups, std::greater(),
                           [](auto& group) { return group.members.size(); });
  return groups;
}

/// Gives each group to the part that is furthest behind its share, in all and in the group's own
/// classes. Returns each example's part.
std::vector<int> deal_groups(const Population& population, const std::vector<double>& shares,
                             const Random& random) {
  const std::vector<Group> groups = list_groups(population, random);
  if (groups.size() < shares.size()) {
    fail("{} groups cannot be split into {} parts.", groups.size(), shares.size(),
         Hint("Group by a feature with more values."));
  }
  struct Part {
    double behind = 0;
    std::vector<double> behind_in_class;
    bool empty = true;
  };
  std::vector<Part> parts(shares.size(),
                          {0, std::vector<double>(std::ranges::max(population.classes) + 1)});
  std::vector<int> part_of(population.size());
  std::int64_t left = std::ssize(groups);
  for (const Group& group : groups) {
    const auto size = static_cast<double>(group.members.size());
    const bool must_fill = std::ranges::count_if(parts, &Part::empty) == left--;
    std::vector<double> needs;
    for (std::size_t i = 0; i < parts.size(); ++i) {
      double need = parts[i].behind += shares[i] * size;
      for (const auto& [kind, count] : group.of_class) {
        need += 2 * count / size * (parts[i].behind_in_class[kind] += shares[i] * count);
      }
      needs.push_back(must_fill && !parts[i].empty ? -HUGE_VAL : need);
    }
    const auto chosen = static_cast<int>(std::ranges::max_element(needs) - needs.begin());
    parts[chosen].empty = false;
    parts[chosen].behind -= size;
    for (const auto& [kind, count] : group.of_class) parts[chosen].behind_in_class[kind] -= count;
    for (const std::int64_t member : group.members) part_of[member] = chosen;
  }
  return part_of;
}

Split set_aside(const Dataset& dataset, const Population& population,
                const std::vector<int>& part_of, int part) {
  Positions train;
  Positions validation;
  for (std::int64_t i = 0; i < population.size(); ++i) {
    (part_of[i] == part ? validation : train).push_back(population.positions[i]);
  }
  return {subset(dataset, std::move(train)), subset(dataset, std::move(validation))};
}

void require_examples(const Population& population, int parts) {
  if (population.size() >= parts) return;
  fail("{} examples cannot be split into {} parts.", population.size(), parts);
}

}  // namespace

Split split(const Dataset& dataset, double fraction, const SplitOptions& options, Location where) {
  const CallSite site(where);
  if (!(fraction > 0 && fraction < 1)) {
    fail("the fraction to set aside must lie between 0 and 1, but is {}.", fraction);
  }
  const Population population = survey(dataset, options, "data::split()");
  require_examples(population, 2);
  const Random random = Random(options.seed).fork("split");
  if (!options.group.empty()) {
    return set_aside(dataset, population, deal_groups(population, {1 - fraction, fraction}, random),
                     1);
  }
  const std::int64_t count = population.size();
  const auto wanted = std::clamp<std::int64_t>(std::llround(fraction * count), 1, count - 1);
  std::vector<int> part_of(count);
  std::int64_t owed = count / 2;  // in units of 1 / count of an example
  for (const std::int64_t i : dealing_order(population, random)) {
    owed += wanted;
    part_of[i] = static_cast<int>(owed / count);
    owed %= count;
  }
  return set_aside(dataset, population, part_of, 1);
}

std::vector<Split> folds(const Dataset& dataset, int count, const SplitOptions& options,
                         Location where) {
  const CallSite site(where);
  if (count < 2) fail("k-fold needs 2 folds or more, but got {}.", count);
  const Population population = survey(dataset, options, "data::folds()");
  require_examples(population, count);
  const Random random = Random(options.seed).fork("split");
  std::vector<int> part_of(population.size());
  if (options.group.empty()) {
    std::int64_t dealt = 0;
    for (const std::int64_t i : dealing_order(population, random)) part_of[i] = dealt++ % count;
  } else {
    part_of = deal_groups(population, std::vector(count, 1.0 / count), random);
  }
  std::vector<Split> splits;
  splits.reserve(count);
  for (int part = 0; part < count; ++part) {
    splits.push_back(set_aside(dataset, population, part_of, part));
  }
  return splits;
}

}  // namespace lockstep::data
