#pragma once

#include "backend/backend.hpp"
#include "backend/cpu/transport.hpp"

namespace lockstep::backend::cpu {

struct Options {
  int threads = 1;
  /// Off, every op gets a loop and a buffer of its own: the reference that fusion is tested on.
  bool fuse = true;
  bool profile = false;
  /// Names the replicas, as `Backend::devices`.
  std::string devices = "cpu:1";
  std::shared_ptr<Transport> transport = make_local_transport(1);
};

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace lockstep::backend::cpu
