#include "backend/mpi/store.hpp"

namespace lockstep::backend::mpi {
namespace {

constexpr int header_tag = 0;
constexpr int body_tag = 1;
/// MPI's own waiting would spin on a core. Values are few, and come while devices are being opened.
constexpr std::chrono::milliseconds between_looks(5);
const std::string departure_key = "lockstep/departure";

struct Envelope {
  int sender = 0;
  int key_size = 0;
  int body_size = 0;
};

}  // namespace

MessageStore::MessageStore(Handle ranks) {
  const Library& mpi = Library::open();
  mpi.comm_dup(ranks, &ranks_);
  mpi.comm_rank(ranks_, &rank_);
  mpi.comm_size(ranks_, &size_);
  receiver_ = std::jthread([this](const std::stop_token& stop) { receive(stop); });

  // MPI_Finalize, whoever calls it, begins by deleting the attributes of MPI_COMM_SELF.
  const auto stop_receiving = [](Handle /*self*/, int /*key*/, void* thread, void* /*more*/) {
    *static_cast<std::jthread*>(thread) = {};
    return 0;
  };
  int key = 0;
  mpi.comm_create_keyval(
      [](Handle, int, void*, void*, void*, int* is_copied) { return *is_copied = 0; },
      stop_receiving, &key, nullptr);
  mpi.comm_set_attr(mpi.self, key, &receiver_);
}

void MessageStore::put(const std::string& key, const std::string& value) {
  const Library& mpi = Library::open();
  const std::string body = key + value;
  const Envelope envelope{rank_, as_count(key.size()), as_count(body.size())};
  const std::scoped_lock lock(sending_);
  // After a departure, the others may have stopped receiving.
  const bool is_heard = !get(departure_key, {});
  keep(key, value);
  for (int rank = 0; is_heard && rank < size_; ++rank) {
    if (rank == rank_) continue;
    mpi.ssend(&envelope, sizeof envelope, mpi.byte, rank, header_tag, ranks_);
    mpi.ssend(body.data(), envelope.body_size, mpi.byte, rank, body_tag, ranks_);
  }
}

std::optional<std::string> MessageStore::get(const std::string& key,
                                             std::chrono::milliseconds patience) {
  std::unique_lock lock(mutex_);
  arrived_.wait_for(lock, patience,
                    [&] { return values_.contains(key) || values_.contains(departure_key); });
  const auto found = values_.find(key);
  return found != values_.end() ? std::optional(found->second) : std::nullopt;
}

void MessageStore::announce_departure() { put(departure_key, ""); }

void MessageStore::keep(std::string key, std::string value) {
  const std::scoped_lock lock(mutex_);
  values_.insert_or_assign(std::move(key), std::move(value));
  arrived_.notify_all();
}

void MessageStore::receive(const std::stop_token& stop) {
  const Library& mpi = Library::open();
  while (!stop.stop_requested()) {
    int has_come = 0;
    mpi.iprobe(mpi.any_source, header_tag, ranks_, &has_come, mpi.no_status);
    if (has_come == 0) {
      std::this_thread::sleep_for(between_looks);
      continue;
    }
    Envelope envelope;
    mpi.recv(&envelope, sizeof envelope, mpi.byte, mpi.any_source, header_tag, ranks_,
             mpi.no_status);
    std::string body(envelope.body_size, 0);
    mpi.recv(body.data(), envelope.body_size, mpi.byte, envelope.sender, body_tag, ranks_,
             mpi.no_status);
    keep(body.substr(0, envelope.key_size), body.substr(envelope.key_size));
  }
}

}  // namespace lockstep::backend::mpi
