#include "train/snapshot.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "nn/layer_state.hpp"
#include "nn/metric_state.hpp"
#include "nn/optimizer_state.hpp"

namespace lockstep {
namespace {

constexpr const char* same_program =
    "Resume with the program that saved it, or use another folder.";

/// The variables that are always there, by their entries' names. Slots and sums are made on demand.
Named<Variable> variables_of(const Named<Tracked>& tracked) {
  Named<Variable> all;
  for (const auto& [owner, item] : tracked) {
    const auto add = [&, &name = owner](const std::string& part, const Variable& variable) {
      all.set(join_path(name, part), variable);
    };
    const auto add_stream = [&](const std::string& part, const RandomStream& stream) {
      add(part + "seed", stream.variables()[0]);
      add(part + "uses", stream.variables()[1]);
    };
    if (const auto* layer = std::get_if<Layer>(&item)) {
      for (const auto& [path, variable] : layer->weights()) add("weights/" + path, variable);
      Layer::State& state = state_of(*layer);
      if (!state.random) state.random.emplace(state.seed);
      add_stream("random/", *state.random);
    } else if (const auto* optimizer = std::get_if<Optimizer>(&item)) {
      add("learning_rate", state_of(*optimizer).learning_rate);
      add("steps", state_of(*optimizer).steps);
      add("accumulated", state_of(*optimizer).accumulated);
    } else if (const auto* stream = std::get_if<RandomStream>(&item)) {
      add_stream("", *stream);
    } else if (const auto* variable = std::get_if<Variable>(&item)) {
      add("", *variable);
    }
  }
  return all;
}

/// Whether each layer inside a layer is trainable, and then each weight.
std::vector<Flag> flags_of(const Layer& root) {
  std::vector<Flag> flags;
  for_each_layer(root, [&](const std::string&, const Layer& layer) {
    flags.push_back(state_of(layer).trainable);
  });
  for (const auto& [path, variable] : root.weights()) flags.push_back(state_of(variable).trainable);
  return flags;
}

void require_finite(const std::string& name, const Array& value) {
  if (value.dtype() != f32 ||
      std::ranges::all_of(value.values(), [](float x) { return std::isfinite(x); }))
    return;
  fail(ErrorKind::numerical, "\"{}\" is no longer finite, so no checkpoint is saved.", name,
       Hint("Lower the learning rate, or clip the gradients."));
}

void add_slots(Arrays& snapshot, const std::string& name, const Optimizer& optimizer,
               const Named<Variable>& variables) {
  std::map<std::string, Array> by_name;
  for (const auto& [key, pair] : state_of(optimizer).slots) {
    const Variable& updated = pair.first;
    const auto owner = std::ranges::find_if(
        variables, [&](const auto& entry) { return entry.second.is(updated); });
    if (owner == variables.end()) {
      fail("\"{}\" updates the variable \"{}\", which is not tracked.", name, updated.name(),
           Hint("Track it, or its model, too."));
    }
    by_name[fmt::format("{}/slots/{}/{}", name, owner->first, key.second)] = pair.second.value();
  }
  for (const auto& [entry, value] : by_name) snapshot.set(entry, value);
}

/// Collects a snapshot's changes while it checks them, so that they can be made all together.
class Restorer {
 public:
  Restorer(const Named<Tracked>& tracked, Arrays snapshot)
      : variables_(variables_of(tracked)), left_(std::move(snapshot)) {
    for (const auto& [name, variable] : variables_) {
      changes_.emplace_back([variable = variable, value = take(name, state_of(variable).type)] {
        variable.set_value(value);
      });
    }
    for (const auto& [name, item] : tracked) {
      if (const auto* layer = std::get_if<Layer>(&item)) plan(name, *layer);
      if (const auto* optimizer = std::get_if<Optimizer>(&item)) plan(name, *optimizer);
      if (const auto* metric = std::get_if<Metric>(&item)) plan(name, *metric);
    }
    if (left_.empty()) return;
    fail("it holds \"{}\", for which this program has no place.", left_.begin()->first,
         Hint(same_program));
  }

  void apply() const {
    for (const auto& change : changes_) change();
  }

 private:
  Array take(const std::string& name, const Type& type) {
    const Array* found = left_.find(name);
    if (found == nullptr) fail("it lacks \"{}\".", name, Hint(same_program));
    if (type_of(*found) != type) {
      fail("its \"{}\" is {}, and this program's is {}.", name, to_string(type_of(*found)),
           to_string(type), Hint(same_program));
    }
    Array value = *found;
    left_.erase(name);
    return value;
  }

  void plan(const std::string& name, const Layer& layer) {
    const std::vector<Flag> flags = flags_of(layer);
    changes_.emplace_back([flags, values = take(name + "/trainable", {u8, {std::ssize(flags)}})] {
      for (int i = 0; i < std::ssize(flags); ++i) flags[i].set(values.at(i) != 0);
    });
  }

  void plan(const std::string& name, const Optimizer& optimizer) {
    // Slots that were made after the checkpoint go back to the zeros that they began as.
    changes_.emplace_back([optimizer] {
      for (const auto& [key, pair] : state_of(optimizer).slots) {
        pair.second.set_value(Array(f32, pair.second.shape()));
      }
    });
    const std::string prefix = name + "/slots/";
    for (const std::string& entry : entries_under(left_, prefix).names()) {
      const std::size_t slash = entry.rfind('/');
      const Variable* owner = variables_.find(entry.substr(0, slash));
      if (owner == nullptr) continue;
      changes_.emplace_back([optimizer, variable = *owner, slot = entry.substr(slash + 1),
                             value = take(prefix + entry, state_of(*owner).type)] {
        state_of(optimizer).slot(variable, slot).set_value(value);
      });
    }
  }

  void plan(const std::string& name, const Metric& metric) {
    changes_.emplace_back([metric] { metric.reset(); });
    if (const Array* kept = left_.find(name + "/kept")) {
      changes_.emplace_back([metric, bits = take(name + "/kept", {i64, {kept->elements()}})] {
        for (const std::int64_t each : bits.values<std::int64_t>()) {
          state_of(metric).kept.push_back(std::bit_cast<double>(each));
        }
      });
    }
    for (std::size_t i = 0;; ++i) {
      const std::string entry = fmt::format("{}/{}", name, i);
      if (!left_.contains(entry)) return;
      const std::vector<Variable>& made = state_of(metric).sums;
      const Type type = i < made.size() ? state_of(made[i]).type : type_of(left_[entry]);
      changes_.emplace_back([metric, entry, i, value = take(entry, type)] {
        std::vector<Variable>& sums = state_of(metric).sums;
        if (i == sums.size()) sums.push_back(make_follower(entry, type_of(value)));
        sums[i].set_value(value);
      });
    }
  }

  Named<Variable> variables_;
  Arrays left_;
  std::vector<std::function<void()>> changes_;
};

}  // namespace

Arrays take_snapshot(const Named<Tracked>& tracked) {
  const Named<Variable> variables = variables_of(tracked);
  Arrays snapshot;
  for (const auto& [name, variable] : variables) {
    snapshot.set(name, variable.value());
    if (variable.trainable()) require_finite(name, snapshot[name]);
  }
  for (const auto& [name, item] : tracked) {
    if (const auto* layer = std::get_if<Layer>(&item)) {
      std::vector<std::uint8_t> flags;
      for (const Flag& flag : flags_of(*layer)) flags.push_back(flag.get() ? 1 : 0);
      snapshot.set(name + "/trainable", Array({std::ssize(flags)}, flags));
    } else if (const auto* optimizer = std::get_if<Optimizer>(&item)) {
      add_slots(snapshot, name, *optimizer, variables);
    } else if (const auto* metric = std::get_if<Metric>(&item)) {
      int number = 0;
      for (const Variable& sum : state_of(*metric).sums) {
        snapshot.set(fmt::format("{}/{}", name, number++), sum.value());
      }
      state_of(*metric).wait();
      if (const std::vector<double>& kept = state_of(*metric).kept; !kept.empty()) {
        Array bits(i64, {std::ssize(kept)});
        std::ranges::copy(std::as_bytes(std::span(kept)), bits.mutable_memory().begin());
        snapshot.set(name + "/kept", bits);
      }
    }
  }
  return snapshot;
}

void apply_snapshot(const Named<Tracked>& tracked, const Arrays& snapshot) {
  Restorer(tracked, snapshot).apply();
}

Array from_text(std::string_view text) {
  return {{std::ssize(text)}, std::vector<std::uint8_t>(text.begin(), text.end())};
}

std::string to_text(const Array& array) {
  const std::span<const std::uint8_t> characters = array.values<std::uint8_t>();
  return {characters.begin(), characters.end()};
}

void add_under(Arrays& all, const std::string& prefix, const Arrays& entries) {
  for (const auto& [name, value] : entries) all.set(prefix + name, value);
}

Arrays entries_under(const Arrays& all, const std::string& prefix) {
  Arrays found;
  for (const auto& [name, value] : all) {
    if (name.starts_with(prefix)) found.set(name.substr(prefix.size()), value);
  }
  return found;
}

}  // namespace lockstep
