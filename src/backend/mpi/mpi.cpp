#include "backend/mpi/mpi.hpp"

#include <algorithm>
#include <array>
#include <cstdlib>

#include "core/fail.hpp"
#include "core/log.hpp"

#if LOCKSTEP_MPI

#include <dlfcn.h>
#include <sched.h>

#include <cstring>

#include "backend/mpi/library.hpp"
#include "backend/mpi/store.hpp"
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

/// The cores that this process would have, had the launcher not bound it to some.
int cores_when_unbound() {
  int cores = 0;
  std::thread([&] {
    cpu_set_t all;
    std::memset(&all, 0xFF, sizeof all);
    sched_setaffinity(0, sizeof all, &all);
    sched_getaffinity(0, sizeof all, &all);
    cores = static_cast<int>(std::min<double>(CPU_COUNT(&all), cpu_quota("/")));
  }).join();
  return cores;
}

class World : public Job {
 public:
  explicit World(bool started_here) : started_here_(started_here) {
    mpi().comm_dup(mpi().world, &ranks_);
    mpi().comm_rank(ranks_, &rank_);
    mpi().comm_size(ranks_, &size_);
    look_at_machine();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }
  [[nodiscard]] int replicas() const override { return size_; }
  [[nodiscard]] int first_replica() const override { return rank_; }
  [[nodiscard]] int local_replicas() const override { return 1; }
  [[nodiscard]] int replicas_on_machine() const override { return neighbours_; }
  [[nodiscard]] int cores() const override { return cores_; }

  void warn_of_idle_cores() override {
    if (!std::exchange(should_warn_, false)) return;
    log_warning(
        "The launcher has bound this machine's ranks to {} of its {} cores. Give mpirun "
        "--bind-to none, or srun --cpus-per-task.",
        bound_cores_, cores_when_unbound());
  }

  Store& store() override {
    int level = 0;
    mpi().query_thread(&level);
    if (level < Library::thread_multiple) {
      fail(ErrorKind::unavailable,
           "GPUs on several ranks need MPI_THREAD_MULTIPLE, and MPI was started without it.",
           Hint("Make this strategy before any \"mpi\", or ask for that level in your "
                "MPI_Init_thread."));
    }
    if (store_ != nullptr) return *store_;
    // Making one would wait for ever for a rank that has failed meanwhile.
    exchange("");
    store_ = new MessageStore(ranks_);
    return *store_;
  }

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

  /// Each rank combines one piece of the value, and hands it to the others.
  void all_reduce_in_pairs(std::span<std::byte* const> copies, const Type& type,
                           Reduction reduction) override {
    constexpr std::int64_t round = 1 << 20;
    const std::int64_t count = type.shape.elements();
    for (std::int64_t done = 0; done < count; done += round) {
      const std::int64_t length = std::min(round, count - done);
      const auto piece = static_cast<int>((length + size_ - 1) / size_);
      std::byte* const values = copies[0] + done * sizeof(std::int32_t);
      whole_.resize(piece * std::size_t(size_));
      terms_.resize(whole_.size());
      std::memcpy(whole_.data(), values, length * sizeof(std::int32_t));
      const Handle lane = mpi().int32;
      mpi().alltoall(whole_.data(), piece, lane, terms_.data(), piece, lane, ranks_);
      const auto term = [&](std::size_t rank) { return &terms_[rank * piece]; };
      cpu::reduce_in_pairs(size_, term, piece, type.dtype, reduction);
      mpi().allgather(terms_.data(), piece, lane, whole_.data(), piece, lane, ranks_);
      std::memcpy(values, whole_.data(), length * sizeof(std::int32_t));
    }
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
    if (store_ != nullptr) store_->announce_departure();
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

  void look_at_machine() {
    Handle machine = 0;
    mpi().comm_split_type(ranks_, mpi().type_shared, rank_, mpi().no_info, &machine);
    int place = 0;
    mpi().comm_rank(machine, &place);
    mpi().comm_size(machine, &neighbours_);
    cpu_set_t own{};
    sched_getaffinity(0, sizeof own, &own);
    std::vector<cpu_set_t> masks(neighbours_);
    mpi().allgather(&own, sizeof own, mpi().byte, masks.data(), sizeof own, mpi().byte, machine);
    mpi().comm_free(&machine);

    int sharers = 0;
    cpu_set_t used{};
    for (const cpu_set_t& mask : masks) {
      sharers += CPU_EQUAL(&mask, &own) ? 1 : 0;
      CPU_OR(&used, &used, &mask);
    }
    cores_ = std::max(1, available_cores() / sharers);
    set_cores_of_rank(cores_);
    bound_cores_ = CPU_COUNT(&used);
    should_warn_ = place == 0 && 2 * bound_cores_ <= cores_when_unbound();
  }

  bool started_here_;
  Handle ranks_ = 0;
  std::array<Handle, 2> maximum_ = make_ops<Reduction::max>();
  std::array<Handle, 2> minimum_ = make_ops<Reduction::min>();
  int rank_ = 0;
  int size_ = 1;
  int cores_ = 1;
  int departed_ = -1;
  /// These only spare `all_reduce_in_pairs` its allocations.
  std::vector<std::int32_t> whole_;
  std::vector<std::int32_t> terms_;
  /// Of this machine: its ranks, and the cores that any of them may use.
  int neighbours_ = 1;
  int bound_cores_ = 1;
  bool should_warn_ = false;
  /// Never destroyed, as XLA's threads that use it are not.
  MessageStore* store_ = nullptr;
};

std::shared_ptr<World> start(bool with_store) {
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
    mpi().init_thread(nullptr, nullptr,
                      with_store ? Library::thread_multiple : Library::thread_serialized,
                      &provided);
  }
  return std::make_shared<World>(running == 0);
}

}  // namespace

std::shared_ptr<Job> join(bool with_store) {
  static const std::shared_ptr<World> world = start(with_store);
  [[maybe_unused]] static const int registered = std::atexit([] { world->leave(); });
  // Each process would train alone, and take itself for the chief.
  if (const int launched = launched_processes().value_or(world->size());
      launched != world->size()) {
    fail(ErrorKind::unavailable,
         "the launcher started {} processes, but this one's MPI job has {}.", launched,
         world->size(),
         Hint("Use the mpirun that came with the MPI library, or srun --mpi=pmix. "
              "LOCKSTEP_MPI_LIBRARY names another library."));
  }
  return world;
}

}  // namespace lockstep::backend::mpi
#else
std::shared_ptr<lockstep::backend::mpi::Job> lockstep::backend::mpi::join(bool /*with_store*/) {
  fail(ErrorKind::unavailable, "this build has no MPI.",
       Hint("Build again with -DLOCKSTEP_MPI=ON."));
}
#endif
