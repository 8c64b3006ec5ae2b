#include "strategy/ranks.hpp"

#include <algorithm>
#include <exception>

#include "core/fail.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

/// The first byte of each message, so that ranks in different calls never misread one another.
enum class Topic : char { stamp = 's', failure = 'f', vote = 'v', rows = 'r' };

[[noreturn]] void fail_out_of_step(std::size_t rank) {
  fail(
      "rank {} is not running the same step as rank 0.\n"
      "  Start the same program with the same options everywhere, and let every rank make every "
      "call:\n  steps, fit, evaluate, predict and save too.",
      rank);
}

/// Each rank's text. A failure on any rank is thrown here.
std::vector<std::string> exchange(backend::Cluster& cluster, Topic topic, const std::string& text) {
  std::vector<std::string> messages = cluster.exchange(static_cast<char>(topic) + text);
  if (topic == Topic::failure) return {};
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (messages[rank][0] != static_cast<char>(Topic::failure)) continue;
    fail("rank {} failed: {}", rank, messages[rank].substr(1));
  }
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (messages[rank][0] != messages[0][0]) fail_out_of_step(rank);
  }
  for (std::string& message : messages) message.erase(0, 1);
  return messages;
}

template <class T>
std::string to_bytes(const T& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

template <class T>
T take(std::string_view& bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  bytes.remove_prefix(sizeof value);
  return value;
}

std::string_view view_of(std::span<const std::byte> memory) {
  return {reinterpret_cast<const char*>(memory.data()), memory.size()};
}

void compare_stamps(const std::vector<std::string>& messages) {
  const auto stamp_of = [&](std::string_view bytes) { return take<Stamp>(bytes); };
  const Stamp first = stamp_of(messages[0]);
  for (std::size_t rank = 1; rank < messages.size(); ++rank) {
    const Stamp other = stamp_of(messages[rank]);
    if (other.program != first.program) fail_out_of_step(rank);
    if (other.data != first.data) {
      fail(
          "rank {} has other data than rank 0.\n"
          "  Give every rank the whole data set, at the same path and with the same seed. Each "
          "takes its own rows.",
          rank);
    }
    if (other.variables != first.variables) {
      fail(
          "rank {} has other values in its variables than rank 0.\n"
          "  Use the same seed, weights and learning rate on every rank.",
          rank);
    }
  }
}

std::string encode_rows(const Array& array) {
  std::string text = to_bytes(array.shape()[0]);
  if (array.dtype() != bytes) return text.append(view_of(array.memory()));
  for (const std::string& value : array.values<std::string>()) {
    text.append(to_bytes(value.size())).append(value);
  }
  return text;
}

Array decode_rows(std::string_view text, const Array& like) {
  Array array(like.dtype(), like.shape().with(0, take<std::int64_t>(text)));
  if (array.dtype() != bytes) {
    const std::span<std::byte> memory = array.mutable_memory();
    text.copy(reinterpret_cast<char*>(memory.data()), memory.size());
    return array;
  }
  for (std::string& value : array.mutable_values<std::string>()) {
    const auto size = take<std::size_t>(text);
    value = text.substr(0, size);
    text.remove_prefix(size);
  }
  return array;
}

}  // namespace

PlaceInJob place_in_job(const Strategy& strategy) {
  const auto& cluster = state_of(strategy).cluster;
  return cluster ? PlaceInJob{cluster->rank(), cluster->size()} : PlaceInJob{};
}

std::uint64_t hash_of(std::string_view bytes, std::uint64_t earlier) {
  return earlier * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()(bytes);
}

std::uint64_t hash_of(const Array& array, std::uint64_t earlier) {
  if (array.dtype() != bytes) return hash_of(view_of(array.memory()), earlier);
  for (const std::string& value : array.values<std::string>()) earlier = hash_of(value, earlier);
  return earlier;
}

void synchronize(const Strategy& strategy, const std::function<Stamp()>& prepare) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return void(prepare());
  Stamp stamp;
  try {
    stamp = prepare();
  } catch (const std::exception& error) {
    const auto* own = dynamic_cast<const Error*>(&error);
    try {
      exchange(*cluster, Topic::failure, own != nullptr ? own->message() : error.what());
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Another rank has ended. This one's own failure says more.
    }
    throw;
  }
  compare_stamps(exchange(*cluster, Topic::stamp, to_bytes(stamp)));
}

void on_chief(const Strategy& strategy, std::string_view name,
              const std::function<void()>& action) {
  synchronize(strategy, [&] {
    if (strategy.is_chief()) action();
    return Stamp{.program = hash_of(name)};
  });
}

bool on_any_rank(const Strategy& strategy, bool value) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return value;
  return std::ranges::count(exchange(*cluster, Topic::vote, value ? "yes" : "no"), "yes") > 0;
}

Array rows_of_all_ranks(const Strategy& strategy, const Array& own) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return own;
  synchronize(strategy, [&] {
    return Stamp{.data = hash_of(to_string(Type{own.dtype(), own.shape().row()}))};
  });
  std::vector<Array> parts;
  for (const std::string& text : exchange(*cluster, Topic::rows, encode_rows(own))) {
    parts.push_back(decode_rows(text, own));
  }
  return concatenate(parts);
}

Arrays arrays_of_chief(const Strategy& strategy, const Arrays& own) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return own;
  const auto share = [&](std::string_view text) {
    return exchange(*cluster, Topic::rows, std::string(strategy.is_chief() ? text : ""))[0];
  };
  Arrays shared;
  for (std::size_t i = 0, count = std::stoul(share(std::to_string(own.size()))); i < count; ++i) {
    const auto& [name, value] = strategy.is_chief() ? own.begin()[i] : Arrays::Entry();
    std::string type = to_bytes(value.dtype());
    for (const std::int64_t size : value.shape()) type += to_bytes(size);
    type = share(type);
    std::string_view rest = type;
    const auto dtype = take<DType>(rest);
    std::vector<std::int64_t> dims;
    while (!rest.empty()) dims.push_back(take<std::int64_t>(rest));
    Array array(dtype, dims);
    const std::span<std::byte> memory = array.mutable_memory();
    share(view_of(value.memory())).copy(reinterpret_cast<char*>(memory.data()), memory.size());
    shared.set(share(name), array);
  }
  return shared;
}

}  // namespace lockstep
