#include "backend/mpi/library.hpp"

#include <dlfcn.h>

#include <algorithm>
#include <bit>
#include <climits>
#include <cstdlib>
#include <vector>

#include "core/fail.hpp"

namespace lockstep::backend::mpi {
namespace {

/// Makes an MPI's symbols global, unless the program has one already.
void load() {
  if (dlsym(RTLD_DEFAULT, "MPI_Init_thread") != nullptr) return;
  // The library must be of the launcher's kind, or each rank would take itself for the only one.
  std::vector<const char*> names = {"libmpi.so.40", "libmpi.so.12", "libmpich.so.12"};
  if (std::getenv("PMI_RANK") != nullptr) std::ranges::rotate(names, names.begin() + 1);
#ifdef LOCKSTEP_MPI_LIBRARY
  // That of the build may lie where the loader does not look.
  names.push_back(LOCKSTEP_MPI_LIBRARY);
#endif
  if (const char* named = std::getenv("LOCKSTEP_MPI_LIBRARY")) names = {named};
  const auto opens = [](const char* name) {
    return dlopen(name, RTLD_NOW | RTLD_GLOBAL) != nullptr;
  };
  if (std::ranges::any_of(names, opens)) return;
  fail(ErrorKind::unavailable, "no MPI library could be opened: {}.", dlerror(),
       Hint("Install Open MPI or MPICH, or set LOCKSTEP_MPI_LIBRARY to its libmpi.so."));
}

template <class T>
void find(T& place, const char* name) {
  place = std::bit_cast<T>(dlsym(RTLD_DEFAULT, name));
  if (place) return;
  fail(ErrorKind::unavailable, "the MPI library has no {}.", name,
       Hint("Use Open MPI, or an MPI with MPICH's binary interface."));
}

Library find_all() {
  load();
  Library mpi{};
  find(mpi.initialized, "MPI_Initialized");
  find(mpi.finalized, "MPI_Finalized");
  find(mpi.init_thread, "MPI_Init_thread");
  find(mpi.finalize, "MPI_Finalize");
  find(mpi.query_thread, "MPI_Query_thread");
  find(mpi.abort, "MPI_Abort");
  find(mpi.comm_dup, "MPI_Comm_dup");
  find(mpi.comm_rank, "MPI_Comm_rank");
  find(mpi.comm_size, "MPI_Comm_size");
  find(mpi.comm_split_type, "MPI_Comm_split_type");
  find(mpi.comm_free, "MPI_Comm_free");
  find(mpi.comm_create_keyval, "MPI_Comm_create_keyval");
  find(mpi.comm_set_attr, "MPI_Comm_set_attr");
  find(mpi.ssend, "MPI_Ssend");
  find(mpi.recv, "MPI_Recv");
  find(mpi.iprobe, "MPI_Iprobe");
  find(mpi.op_create, "MPI_Op_create");
  find(mpi.allreduce, "MPI_Allreduce");
  find(mpi.alltoall, "MPI_Alltoall");
  find(mpi.allgather, "MPI_Allgather");
  find(mpi.allgatherv, "MPI_Allgatherv");
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr) {
    find(mpi.world, "ompi_mpi_comm_world");
    find(mpi.self, "ompi_mpi_comm_self");
    find(mpi.byte, "ompi_mpi_byte");
    find(mpi.float32, "ompi_mpi_float");
    find(mpi.int32, "ompi_mpi_int32_t");
    find(mpi.sum, "ompi_mpi_op_sum");
    find(mpi.no_info, "ompi_mpi_info_null");
    mpi.in_place = std::bit_cast<const void*>(Handle{1});
    mpi.no_status = nullptr;
    mpi.any_source = -1;
    mpi.type_shared = 0;
    return mpi;
  }
  mpi.world = 0x44000000;
  mpi.self = 0x44000001;
  mpi.byte = 0x4c00010d;
  mpi.float32 = 0x4c00040a;
  mpi.int32 = 0x4c000439;
  mpi.sum = 0x58000003;
  mpi.no_info = 0x1c000000;
  mpi.in_place = std::bit_cast<const void*>(Handle{-1});
  mpi.no_status = std::bit_cast<void*>(Handle{1});
  mpi.any_source = -2;
  mpi.type_shared = 1;
  return mpi;
}

}  // namespace

const Library& Library::open() {
  static const Library only = find_all();
  return only;
}

int as_count(std::size_t size) {
  if (size > INT_MAX) {
    fail(ErrorKind::backend, "a message of {} is too long for MPI.", with_commas(size));
  }
  return static_cast<int>(size);
}

}  // namespace lockstep::backend::mpi
