#include "strategy/ranks.hpp"

#include <algorithm>
#include <exception>

#include "core/fail.hpp"
#include "strategy/state.hpp"

namespace lockstep {
namespace {

/// The first byte of each message, so that ranks in different calls never misread one another.
enum class Tag : char { fingerprint = 's', failure = 'f', vote = 'v', rows = 'r' };

[[noreturn]] void fail_out_of_step(std::size_t rank) {
  fail(ErrorKind::backend, "rank {} is not running the same step as rank 0.", rank,
       Hint("Start the same program with the same options everywhere, and let every rank make "
            "every call:\n  steps, fit, evaluate, predict and save too."));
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

std::string take_text(std::string_view& bytes) {
  const auto size = take<std::size_t>(bytes);
  const std::string_view text = bytes.substr(0, size);
  bytes.remove_prefix(size);
  return std::string(text);
}

/// The exception that is being handled, as the other ranks are to see it.
Error current_failure() {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::exception& error) {
    return {ErrorKind::backend, error.what()};
  } catch (...) {
    return {ErrorKind::backend, "it threw something that is not a std::exception."};
  }
}

std::string encode_failure(const Error& error) {
  std::string bytes = to_bytes(error.kind());
  for (const std::string& part : {error.problem(), error.subject(), error.hint(), error.option()}) {
    bytes.append(to_bytes(part.size())).append(part);
  }
  return bytes;
}

/// With the kind that it had there, so that a program takes the same branch on every rank.
[[noreturn]] void throw_failure_of(std::size_t rank, std::string_view bytes) {
  const auto kind = take<ErrorKind>(bytes);
  const std::string problem = take_text(bytes);
  throw Error(kind, fmt::format("rank {} failed: {}", rank, problem),
              {.subject = take_text(bytes), .hint = take_text(bytes), .option = take_text(bytes)});
}

/// Each rank's text. A failure on any rank is thrown here.
std::vector<std::string> exchange(backend::Cluster& cluster, Tag tag, const std::string& text) {
  std::vector<std::string> messages = cluster.exchange(static_cast<char>(tag) + text);
  if (tag == Tag::failure) return {};
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (messages[rank][0] != static_cast<char>(Tag::failure)) continue;
    throw_failure_of(rank, std::string_view(messages[rank]).substr(1));
  }
  for (std::size_t rank = 0; rank < messages.size(); ++rank) {
    if (messages[rank][0] != messages[0][0]) fail_out_of_step(rank);
  }
  for (std::string& message : messages) message.erase(0, 1);
  return messages;
}

std::string_view view_of(std::span<const std::byte> memory) {
  return {reinterpret_cast<const char*>(memory.data()), memory.size()};
}

void compare_fingerprints(const std::vector<std::string>& messages) {
  const auto fingerprint_of = [&](std::string_view bytes) { return take<Fingerprint>(bytes); };
  const Fingerprint first = fingerprint_of(messages[0]);
  for (std::size_t rank = 1; rank < messages.size(); ++rank) {
    const Fingerprint other = fingerprint_of(messages[rank]);
    if (other.program != first.program) fail_out_of_step(rank);
    if (other.data != first.data) {
      fail(ErrorKind::backend, "rank {} has other data than rank 0.", rank,
           Hint("Give every rank the whole data set, at the same path and with the same seed. Each "
                "takes its own rows."));
    }
    if (other.variables != first.variables) {
      fail(ErrorKind::backend, "rank {} has other values in its variables than rank 0.", rank,
           Hint("Use the same seed, weights and learning rate on every rank."));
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
  for (std::string& value : array.mutable_values<std::string>()) value = take_text(text);
  return array;
}

}  // namespace

RankInfo rank_info(const Strategy& strategy) {
  const auto& cluster = state_of(strategy).cluster;
  return cluster ? RankInfo{cluster->rank(), cluster->size()} : RankInfo{};
}

graph::Replication replication_for(const Strategy& strategy, std::int64_t rows) {
  const int replicas = strategy.replicas();
  return strategy.is_exact() ? graph::Replication::exact(replicas, rows)
                             : graph::Replication{replicas};
}

data::Share own_share(const Strategy& strategy) {
  const RankInfo place = rank_info(strategy);
  if (place.ranks == 1) return {};
  return {place.rank, [=](std::int64_t rows) {
            return replication_for(strategy, rows).rows_per_replica(rows) *
                   (strategy.replicas() / place.ranks);
          }};
}

std::uint64_t hash_of(std::string_view bytes, std::uint64_t earlier) {
  return earlier * 0x9E3779B97F4A7C15 + std::hash<std::string_view>()(bytes);
}

std::uint64_t hash_of(const Array& array, std::uint64_t earlier) {
  if (array.dtype() != bytes) return hash_of(view_of(array.memory()), earlier);
  for (const std::string& value : array.values<std::string>()) earlier = hash_of(value, earlier);
  return earlier;
}

void synchronize(const Strategy& strategy, const std::function<Fingerprint()>& prepare) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return void(prepare());
  Fingerprint fingerprint;
  try {
    fingerprint = prepare();
  } catch (...) {
    try {
      exchange(*cluster, Tag::failure, encode_failure(current_failure()));
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
      // Another rank has ended. This one's own failure says more.
    }
    throw;
  }
  compare_fingerprints(exchange(*cluster, Tag::fingerprint, to_bytes(fingerprint)));
}

void on_every_rank(const Strategy& strategy, std::string_view name,
                   const std::function<void()>& action) {
  synchronize(strategy, [&] {
    action();
    return Fingerprint{.program = hash_of(name)};
  });
}

void on_chief(const Strategy& strategy, std::string_view name,
              const std::function<void()>& action) {
  on_every_rank(strategy, name, [&] {
    if (strategy.is_chief()) action();
  });
}

std::uint8_t all_reduce_or(const Strategy& strategy, std::uint8_t bits) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return bits;
  for (std::string_view vote : exchange(*cluster, Tag::vote, to_bytes(bits))) {
    bits |= take<std::uint8_t>(vote);
  }
  return bits;
}

bool on_any_rank(const Strategy& strategy, bool value) {
  return all_reduce_or(strategy, value ? 1 : 0) != 0;
}

Array all_gather_rows(const Strategy& strategy, const Array& own) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return own;
  synchronize(strategy, [&] {
    return Fingerprint{.data = hash_of(to_string(Type{own.dtype(), own.shape().row()}))};
  });
  std::vector<Array> parts;
  for (const std::string& text : exchange(*cluster, Tag::rows, encode_rows(own))) {
    parts.push_back(decode_rows(text, own));
  }
  return concatenate(parts);
}

Arrays broadcast_from_chief(const Strategy& strategy, const Arrays& own) {
  const auto& cluster = state_of(strategy).cluster;
  if (!cluster) return own;
  const auto share = [&](std::string_view text) {
    return exchange(*cluster, Tag::rows, std::string(strategy.is_chief() ? text : ""))[0];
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
