#include "backend/xla/pjrt/devices.hpp"

#include <algorithm>
#include <list>
#include <mutex>
#include <numeric>
#include <sstream>
#include <utility>

#include "backend/xla/cuda.hpp"
#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

using Numbers = std::vector<std::int64_t>;

/// A client's number of CPU devices is fixed when it is made, and each has a thread.
constexpr int least_cpu_devices = 8;

/// What makes one client unfit to stand in for another.
struct Request {
  /// A client for more GPUs serves too. Its own come in CUDA's order.
  [[nodiscard]] bool is_met_by(const Request& made) const {
    return plugin == made.plugin && settings == made.settings &&
           std::ranges::mismatch(gpus, made.gpus).in1 == gpus.end();
  }

  std::filesystem::path plugin;
  std::string settings{};
  Numbers gpus{};
};

const pjrt::Client& client_for(const Request& request, const pjrt::Options& options,
                               Store* store = nullptr) {
  static std::mutex mutex;
  static auto& clients = *new std::list<std::pair<Request, pjrt::Client>>;
  const std::scoped_lock lock(mutex);
  for (const auto& [made, client] : clients) {
    if (request.is_met_by(made)) return client;
    // XLA numbers each client's cards from 0, and keeps its connections between them by those
    // numbers.
    const auto [ours, theirs] = std::ranges::mismatch(request.gpus, made.gpus);
    if (ours == request.gpus.end() || theirs == made.gpus.end()) continue;
    fail(ErrorKind::unavailable,
         "this process has opened GPU {}, and cannot use GPU {} in its place.", *theirs, *ours,
         Hint("Give all its strategies the same visible devices, or use a process for each."));
  }
  return clients.emplace_back(request, pjrt::Client(pjrt::load(request.plugin), options, store))
      .second;
}

Numbers visible_gpus(const StrategyOptions& options, std::int64_t present) {
  Numbers numbers = options.visible_devices;
  if (numbers.empty()) {
    numbers.resize(present);
    std::iota(numbers.begin(), numbers.end(), 0);
  }
  std::ranges::sort(numbers);
  if (const auto twice = std::ranges::adjacent_find(numbers); twice != numbers.end()) {
    fail("GPU {} is among the visible devices twice.", *twice);
  }
  for (const std::int64_t number : numbers) {
    if (number >= 0 && number < present) continue;
    fail(ErrorKind::unavailable, "there is no GPU {}: this process sees {}.", number, present,
         Hint("They count from 0, among those in CUDA_VISIBLE_DEVICES."));
  }
  return numbers;
}

/// Ranks that see the same GPUs divide them.
Numbers share_of(const Numbers& visible, const std::vector<cuda::Card>& cards, Cluster& cluster) {
  std::string own;
  for (const std::int64_t number : visible) own += cards[number].uuid;
  const std::vector<std::string> seen = cluster.exchange(own);
  const auto sharers = std::ranges::count(seen, own);
  if (std::ssize(visible) % sharers != 0) {
    fail(ErrorKind::unavailable, "{} ranks cannot divide a machine's {} GPUs evenly.", sharers,
         visible.size(), Hint("Start one rank on each machine, or one for each GPU."));
  }
  const auto each = std::ssize(visible) / sharers;
  const auto first =
      visible.begin() + each * std::count(seen.begin(), seen.begin() + cluster.rank(), own);
  return {first, first + each};
}

[[noreturn]] void fail_for_too_few(Platform platform, std::size_t present, int wanted) {
  fail(ErrorKind::unavailable, "this process has {} such devices, and not {}.", present, wanted,
       Hint("{}", platform == Platform::cpu
                      ? "Their number is fixed at first use: make the largest strategy first."
                      : "Ask for fewer, or give no number to use them all."));
}

Devices open_gpus(const std::filesystem::path& plugin, int count, const StrategyOptions& options,
                  Cluster* cluster) {
  const std::vector<cuda::Card> present = cuda::cards();
  Numbers numbers = visible_gpus(options, std::ssize(present));
  if (cluster != nullptr) numbers = share_of(numbers, present, *cluster);
  if (std::ssize(numbers) < std::max(count, 1))
    fail_for_too_few(Platform::gpu, numbers.size(), std::max(count, 1));
  if (count > 0) numbers.resize(count);
  std::vector<cuda::Card> cards;
  for (const std::int64_t number : numbers) cards.push_back(present[number]);
  cuda::check_versions(plugin, cards);

  pjrt::Options given = {{"visible_devices", numbers},
                         {"preallocate", options.preallocate},
                         {"memory_fraction", static_cast<float>(options.memory_fraction)}};
  Request request{plugin, fmt::format("{} {}", options.preallocate, options.memory_fraction),
                  numbers};
  if (cluster != nullptr) {
    given.set("node_id", std::int64_t{cluster->rank()});
    given.set("num_nodes", std::int64_t{cluster->size()});
    request.settings += fmt::format(" joined with {}", numbers.size());
  }
  return {.client = client_for(request, given, cluster != nullptr ? &cluster->store() : nullptr),
          .own = static_cast<int>(numbers.size()),
          .capability = std::ranges::min(cards, {}, &cuda::Card::capability).capability};
}

/// libtpu finds a slice's other hosts itself.
Devices open_others(Platform platform, const std::filesystem::path& plugin, int count) {
  pjrt::Options given;
  if (platform == Platform::cpu)
    given.set("cpu_device_count", std::int64_t{std::max(count, least_cpu_devices)});
  const pjrt::Client& client = client_for({plugin}, given);
  return {.client = client, .own = count > 0 ? count : static_cast<int>(client.own_ids().size())};
}

[[noreturn]] void fail_in_pod_slice() {
  fail(ErrorKind::unavailable,
       "this machine is one host of a TPU pod slice, whose chips work only together.",
       Hint("Start a rank on each host with mpirun, and use the strategy mpi:tpu."));
}

void join_hosts(Devices& devices, Cluster& cluster) {
  // Each host updates its own copy of the weights, and must round as the others do.
  const std::vector<std::string> kinds = cluster.exchange(devices.client.device_kind());
  if (const auto other = std::ranges::adjacent_find(kinds, std::not_equal_to());
      other != kinds.end()) {
    fail(ErrorKind::unavailable, "one rank has a {}, and another a {}.", other[0], other[1],
         Hint("Use devices of one kind."));
  }
  std::string own;
  for (const int id : devices.assignment) own += fmt::format(" {}", id);
  devices.assignment.clear();
  int rank = 0;
  for (const std::string& message : cluster.exchange(own)) {
    std::istringstream numbers(message);

    for (int id = 0; numbers >> id;) devices.assignment.push_back(id);
    if (const auto theirs = std::ssize(devices.assignment) - rank * devices.own;
        theirs != devices.own) {
      fail(ErrorKind::unavailable, "rank {} has {} devices, and rank {} has {}.", rank, theirs,
           cluster.rank(), devices.own, Hint("Give every rank as many as the others."));
    }
    ++rank;
  }
  if (devices.assignment.size() == devices.client.devices_in_job()) return;
  fail(ErrorKind::unavailable, "the ranks have {} devices, but {} are joined to this rank's.",
       devices.assignment.size(), devices.client.devices_in_job(),
       Hint("Start one rank on each host of one slice."));
}

}  // namespace

Devices open_devices(Platform platform, int count, const StrategyOptions& options,
                     Cluster* cluster) {
  // Before the plugin is loaded: on a slice, that would wait for all the other hosts.
  if (platform == Platform::tpu && cluster == nullptr && is_in_pod_slice()) fail_in_pod_slice();
  if (!has_hardware(platform)) {
    fail(ErrorKind::unavailable, "this machine has no {}.",
         platform == Platform::tpu ? "TPU" : "NVIDIA GPU with a driver",
         Hint("On one that has, pip install {} fetches the plugin.", pip_package(platform)));
  }
  const std::filesystem::path plugin = require_plugin(platform);
  prepare_to_load(platform, plugin);
  Devices devices = platform == Platform::gpu ? open_gpus(plugin, count, options, cluster)
                                              : open_others(platform, plugin, count);
  devices.assignment = devices.client.own_ids();
  const std::size_t present = devices.assignment.size();
  if (std::cmp_less(present, std::max(devices.own, 1)))
    fail_for_too_few(platform, present, std::max(devices.own, 1));
  devices.assignment.resize(devices.own);
  if (cluster != nullptr) {
    join_hosts(devices, *cluster);
  } else if (devices.client.devices_in_job() > present) {
    fail_in_pod_slice();
  }
  return devices;
}

}  // namespace lockstep::backend::xla
