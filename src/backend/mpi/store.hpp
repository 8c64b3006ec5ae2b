#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <thread>

#include "backend/cluster.hpp"
#include "backend/mpi/library.hpp"

namespace lockstep::backend::mpi {

/// Each rank holds every value. One that is put is sent to all the others, where a thread receives
/// it whatever the rest of the process is waiting for.
class MessageStore : public Store {
 public:
  /// All of `ranks` must make one. MPI must allow calls from several threads at once.
  explicit MessageStore(Handle ranks);

  void put(const std::string& key, const std::string& value) override;
  std::optional<std::string> get(const std::string& key,
                                 std::chrono::milliseconds patience) override;

  /// Ends every rank's waiting, now and later.
  void announce_departure();

 private:
  void keep(std::string key, std::string value);
  void receive(const std::stop_token& stop);

  Handle ranks_ = 0;
  int rank_ = 0;
  int size_ = 1;
  std::mutex sending_;
  std::mutex mutex_;
  std::condition_variable arrived_;
  std::map<std::string, std::string> values_;
  std::jthread receiver_;
};

}  // namespace lockstep::backend::mpi
