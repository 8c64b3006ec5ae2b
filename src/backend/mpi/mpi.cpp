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

#include <dlfcn.h>
#include <sched.h>

#include <climits>
#include <cstring>

#include "backend/mpi/library.hpp"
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
template <DType dtype, Reduction reduction>
void reduce_for_mpi(void* more, void* totals, int* count, void* /*type*/) {
  cpu::reduce_into(totals, more, *count, dtype, reduction);
}

const Library& mpi() { return Library::open(); }

/// For `f32`, and for `i32`.
template <Reduction reduction>
std::array<Handle, 2> make_ops() {
  std::array<Handle, 2> ops{};
  mpi().op_create(reduce_for_mpi<f32, reduction>, 1, ops.data());
  mpi().op_create(reduce_for_mpi<i32, reduction>, 1, &ops[1]);
  return ops;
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
    mpi().comm_dup(mpi().world, &ranks_);
    mpi().comm_rank(ranks_, &rank_);
    mpi().comm_size(ranks_, &size_);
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
      mpi().allgatherv(message.data(), sizes[rank_], mpi().byte, all.data(), sizes.data(),
                       starts.data(), mpi().byte, ranks_);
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
    Handle op = mpi().sum;
    switch (reduction) {
      case Reduction::sum: break;
      case Reduction::max: op = maximum_[type.dtype == f32 ? 0 : 1]; break;
      case Reduction::min: op = minimum_[type.dtype == f32 ? 0 : 1]; break;
    }
    mpi().allreduce(mpi().in_place, copies[0], as_count(type.shape.elements()),
                    type.dtype == f32 ? mpi().float32 : mpi().int32, op, ranks_);
  }

  void all_gather(std::span<std::byte* const> copies, std::size_t part_size) override {
    mpi().allgather(mpi().in_place, 0, mpi().byte, copies[0], as_count(part_size), mpi().byte,
                    ranks_);
  }

  void abandon(const char* cause) override {
    write_log(
        {LogLevel::error, fmt::format("rank {} failed in the middle of a step: {}", rank_, cause)});
    mpi().abort(ranks_, 1);
  }

  /// Tells ranks that still wait for this one, which `MPI_Finalize` alone would leave hanging.
  void leave() {
    int finalized = 0;
    mpi().finalized(&finalized);
    if (finalized != 0) return;
    all_gather_headers({.size = Header::shutdown});
    if (started_here_) mpi().finalize();
  }

 private:
  /// All ranks see a shutdown in the same round, and after it none starts another.
  std::vector<Header> all_gather_headers(const Header& own) {
    if (departed_ >= 0) return {};
    std::vector<Header> all(size_);
    mpi().allgather(&own, sizeof own, mpi().byte, all.data(), sizeof own, mpi().byte, ranks_);
    const auto leaving = std::ranges::find(all, Header::shutdown, &Header::size);
    if (leaving != all.end()) departed_ = static_cast<int>(leaving - all.begin());
    return all;
  }

  [[nodiscard]] int ranks_on_these_cores() const {
    Handle machine = 0;
    mpi().comm_split_type(ranks_, mpi().type_shared, rank_, mpi().no_info, &machine);
    int neighbours = 0;
    mpi().comm_size(machine, &neighbours);
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<cpu_set_t> masks(neighbours);
    mpi().allgather(&own, sizeof own, mpi().byte, masks.data(), sizeof own, mpi().byte, machine);
    mpi().comm_free(&machine);
    return static_cast<int>(std::ranges::count_if(
        masks, [&](const cpu_set_t& mask) { return CPU_EQUAL(&mask, &own); }));
  }

  bool started_here_;
  Handle ranks_ = 0;
  std::array<Handle, 2> maximum_ = make_ops<Reduction::max>();
  std::array<Handle, 2> minimum_ = make_ops<Reduction::min>();
  int rank_ = 0;
  int size_ = 1;
  int cores_ = 1;
  int departed_ = -1;
};

std::shared_ptr<World> start() {
  // A program that has started MPI itself needs no launcher.
  int running = 0;
  if (was_launched() || dlsym(RTLD_DEFAULT, "MPI_Initialized") != nullptr)
    mpi().initialized(&running);
  if (running == 0) {
    if (!was_launched()) {
      fail(ErrorKind::unavailable,
           "the strategy \"mpi\" needs a launcher, and none started this process.",
           Hint("Run it as: mpirun -n N PROGRAM ..."));
    }
    int provided = 0;
    mpi().init_thread(nullptr, nullptr, Library::thread_serialized, &provided);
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
       Hint("Build again with -DLOCKSTEP_MPI=ON."));
}
#endif
