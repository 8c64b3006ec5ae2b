#include "backend/mpi/mpi.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/log.hpp"

bool lockstep::backend::mpi::was_launched() {
  const std::array signs = {"OMPI_COMM_WORLD_SIZE", "PMIX_RANK", "PMI_RANK"};
  return std::ranges::any_of(signs, [](const char* name) { return std::getenv(name) != nullptr; });
}

#if LOCKSTEP_MPI
#include <mpi.h>
#include <sched.h>

#include <climits>
#include <cstring>

#include "core/machine.hpp"

// MPI's default error handler ends the whole job with a message, so no status is checked here.
namespace lockstep::backend::mpi {
namespace {

using graph::Reduction;

/// The first round of an exchange, which is the only one for a short message.
struct Header {
  /// In the place of a size: this rank is leaving.
  static constexpr std::int64_t shutdown = -1;

  std::int64_t size = 0;
  std::array<char, 56> text{};
};

/// MPI's own maximum and minimum lose NaN.
template <Reduction reduction>
void reduce_for_mpi(void* more, void* totals, int* count, MPI_Datatype* type) {
  cpu::reduce_into(totals, more, *count, *type == MPI_FLOAT ? f32 : i32, reduction);
}

int as_count(std::size_t size) {
  if (size > INT_MAX) {
    fail(ErrorKind::backend, "a message of {} is too long for MPI.", with_commas(size));
  }
  return static_cast<int>(size);
}

class World : public Job {
 public:
  explicit World(bool started_here) : started_here_(started_here) {
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    MPI_Op_create(reduce_for_mpi<Reduction::max>, 1, &maximum_);
    MPI_Op_create(reduce_for_mpi<Reduction::min>, 1, &minimum_);
    cores_ = std::max(1, available_cores() / ranks_on_these_cores());
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int replicas() const override { return size_; }
  [[nodiscard]] int first_replica() const override { return rank_; }
  [[nodiscard]] int local_replicas() const override { return 1; }
  [[nodiscard]] int cores() const override { return cores_; }

  std::vector<std::string> exchange(const std::string& message) override {
    Header own{.size = as_count(message.size())};
    message.copy(own.text.data(), own.text.size());
    const std::vector<Header> headers = all_gather_headers(own);
    if (departed_ >= 0) {
      fail(ErrorKind::backend, "rank {} has ended, while this one has more to do.", departed_,
           Hint("Look for an error in its output. Every rank must make the same calls."));
    }
    std::vector<int> sizes;
    std::vector<int> starts;
    std::size_t total = 0;
    for (const Header& header : headers) {
      sizes.push_back(static_cast<int>(header.size));
      starts.push_back(as_count(std::exchange(total, total + header.size)));
    }
    std::string all;
    if (std::ranges::max(sizes) > std::ssize(own.text)) {
      all.resize(total);
      MPI_Allgatherv(message.data(), sizes[rank_], MPI_BYTE, all.data(), sizes.data(),
                     starts.data(), MPI_BYTE, ranks_);
    }
    std::vector<std::string> messages;
    messages.reserve(size_);
    for (int i = 0; i < size_; ++i) {
      messages.emplace_back(all.empty() ? headers[i].text.data() : &all[starts[i]], sizes[i]);
    }
    return messages;
  }

  void all_reduce(std::span<std::byte* const> copies, const Type& type,
                  Reduction reduction) override {
    MPI_Op op = MPI_SUM;
    switch (reduction) {
      case Reduction::sum: break;
      case Reduction::max: op = maximum_; break;
      case Reduction::min: op = minimum_; break;
    }
    MPI_Allreduce(MPI_IN_PLACE, copies[0], as_count(type.shape.elements()),
                  type.dtype == f32 ? MPI_FLOAT : MPI_INT32_T, op, ranks_);
  }

  void all_gather(std::span<std::byte* const> copies, std::size_t part_size) override {
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_BYTE, copies[0], as_count(part_size), MPI_BYTE, ranks_);
  }

  void abandon(const char* cause) override {
    write_log(
        {LogLevel::error, fmt::format("rank {} failed in the middle of a step: {}", rank_, cause)});
    MPI_Abort(ranks_, 1);
  }

  /// Tells ranks that still wait for this one, which `MPI_Finalize` alone would leave hanging.
  void leave() {
    int finalized = 0;
    MPI_Finalized(&finalized);
    if (finalized != 0) return;
    all_gather_headers({.size = Header::shutdown});
    if (started_here_) MPI_Finalize();
  }

 private:
  /// All ranks see a shutdown in the same round, and after it none starts another.
  std::vector<Header> all_gather_headers(const Header& own) {
    if (departed_ >= 0) return {};
    std::vector<Header> all(size_);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, ranks_);
    const auto leaving = std::ranges::find(all, Header::shutdown, &Header::size);
    if (leaving != all.end()) departed_ = static_cast<int>(leaving - all.begin());
    return all;
  }

  [[nodiscard]] int ranks_on_these_cores() const {
    MPI_Comm machine = MPI_COMM_NULL;
    MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &machine);
    int neighbours = 0;
    MPI_Comm_size(machine, &neighbours);
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<cpu_set_t> masks(neighbours);
    MPI_Allgather(&own, sizeof own, MPI_BYTE, masks.data(), sizeof own, MPI_BYTE, machine);
    MPI_Comm_free(&machine);
    return static_cast<int>(std::ranges::count_if(
        masks, [&](const cpu_set_t& mask) { return CPU_EQUAL(&mask, &own); }));
  }

  bool started_here_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Op maximum_ = MPI_OP_NULL;
  MPI_Op minimum_ = MPI_OP_NULL;
  int rank_ = 0;
  int size_ = 1;
  int cores_ = 1;
  int departed_ = -1;
};

std::shared_ptr<World> start() {
  int running = 0;
  MPI_Initialized(&running);
  if (running == 0) {
    if (!was_launched()) {
      fail(ErrorKind::unavailable,
           "the strategy \"mpi\" needs a launcher, and none started this process.",
           Hint("Run it as: mpirun -n N PROGRAM ..."));
    }
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  }
  return std::make_shared<World>(running == 0);
}

}  // namespace

std::shared_ptr<Job> join() {
  static const std::shared_ptr<World> world = start();
  [[maybe_unused]] static const int registered = std::atexit([] { world->leave(); });
  return world;
}

}  // namespace lockstep::backend::mpi
#else
std::shared_ptr<lockstep::backend::mpi::Job> lockstep::backend::mpi::join() {
  fail(ErrorKind::unavailable, "this build has no MPI.",
       Hint("Install Open MPI (libopenmpi-dev), and build again."));
}
#endif
