#pragma once

#include "backend/backend.hpp"

namespace lockstep::backend::cpu {

struct Options {
  int threads = 1;
  /// Off, every op gets a loop and a buffer of its own: the reference that fusion is tested on.
  bool fuse = true;
};

std::unique_ptr<Backend> make_backend(const Options& options);

}  // namespace lockstep::backend::cpu
