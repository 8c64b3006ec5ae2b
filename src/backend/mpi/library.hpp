#pragma once

#include <cstddef>
#include <cstdint>

namespace lockstep::backend::mpi {

/// A communicator, a datatype or an op. Open MPI's are pointers, and MPICH's are ints, which fit in
/// the low half of one that starts as 0.
using Handle = std::intptr_t;

/// What is used of MPI, from a library that is opened at run time: one build then works with Open
/// MPI, with those that have MPICH's binary interface, and with none installed.
struct Library {
  using Reduce = void(void* more, void* totals, int* count, void* type);

  /// Fails if there is none.
  static const Library& open();

  int (*initialized)(int*);
  int (*finalized)(int*);
  int (*init_thread)(int*, char***, int, int*);
  int (*finalize)();
  int (*query_thread)(int*);
  int (*abort)(Handle, int);
  int (*comm_dup)(Handle, Handle*);
  int (*comm_rank)(Handle, int*);
  int (*comm_size)(Handle, int*);
  int (*comm_split_type)(Handle, int, int, Handle, Handle*);
  int (*comm_free)(Handle*);
  int (*comm_create_keyval)(int (*)(Handle, int, void*, void*, void*, int*),
                            int (*)(Handle, int, void*, void*), int*, void*);
  int (*comm_set_attr)(Handle, int, void*);
  int (*ssend)(const void*, int, Handle, int, int, Handle);
  int (*recv)(void*, int, Handle, int, int, Handle, void*);
  int (*iprobe)(int, int, Handle, int*, void*);
  int (*op_create)(Reduce*, int, Handle*);
  int (*allreduce)(const void*, void*, int, Handle, Handle, Handle);
  int (*alltoall)(const void*, int, Handle, void*, int, Handle, Handle);
  int (*allgather)(const void*, int, Handle, void*, int, Handle, Handle);
  int (*allgatherv)(const void*, int, Handle, void*, const int*, const int*, Handle, Handle);

  Handle world;
  Handle self;
  Handle byte;
  Handle float32;
  Handle int32;
  Handle sum;
  Handle no_info;
  const void* in_place;
  void* no_status;
  int any_source;
  int type_shared;
  static constexpr int thread_serialized = 2;
  static constexpr int thread_multiple = 3;
};

/// Fails if MPI's `int` cannot hold it.
int as_count(std::size_t size);

}  // namespace lockstep::backend::mpi
