#pragma once

#include <cstdint>

namespace lockstep::backend::cpu {

using ChunkFunction = void (*)(const void* context, int seat, std::int64_t chunk);

/// Runs chunks on the calling thread and on up to `threads - 1` workers of the process's one pool,
/// in the caller's floating-point mode. It returns when all are done, and then throws the exception
/// of the lowest chunk that failed. Any thread may call it at any time: from inside a chunk, beside
/// other callers, or after a `fork`. `parallel.hpp` has the forms that kernels use.
void run_in_pool(int threads, std::int64_t chunks, const void* context, ChunkFunction function);

}  // namespace lockstep::backend::cpu
