// A PJRT plugin that passes every call on to the one named by LOCKSTEP_SPY_ON, and counts some.
// LOCKSTEP_SPY_POSES_AS makes it claim to be "old", or from the "future".
#include "spy_plugin.hpp"

#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <cstdlib>
#include <string_view>

extern "C" {
SpyCounts spy_counts;
int spy_clients = 0;
}

namespace {

const PJRT_Api* real = nullptr;

PJRT_Error* create_client(PJRT_Client_Create_Args* call) {
  ++spy_clients;
  return real->PJRT_Client_Create(call);
}

PJRT_Error* upload(PJRT_Client_BufferFromHostBuffer_Args* call) {
  std::int64_t size = call->type == PJRT_Buffer_Type_U8 ? 1 : 4;
  for (std::size_t i = 0; i < call->num_dims; ++i) size *= call->dims[i];
  spy_counts.bytes_up += size;
  return real->PJRT_Client_BufferFromHostBuffer(call);
}

PJRT_Error* download(PJRT_Buffer_ToHostBuffer_Args* call) {
  spy_counts.bytes_down += static_cast<std::int64_t>(call->dst_size);
  return real->PJRT_Buffer_ToHostBuffer(call);
}

PJRT_Error* execute(PJRT_LoadedExecutable_Execute_Args* call) {
  PJRT_Error* error = real->PJRT_LoadedExecutable_Execute(call);
  for (std::size_t device = 0; device < call->num_devices; ++device) {
    for (std::size_t i = 0; i < call->num_args; ++i) {
      PJRT_Buffer_IsDeleted_Args question{.struct_size = PJRT_Buffer_IsDeleted_Args_STRUCT_SIZE,
                                          .buffer = call->argument_lists[device][i]};
      real->PJRT_Buffer_IsDeleted(&question);
      spy_counts.donated_buffers += question.is_deleted ? 1 : 0;
    }
  }
  return error;
}

/// So that a step gets as far as asking the device for memory, as it does on an accelerator.
PJRT_Error* claim_no_memory(PJRT_Executable_GetCompiledMemoryStats_Args* /*call*/) {
  return nullptr;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  void* library = dlopen(std::getenv("LOCKSTEP_SPY_ON"), RTLD_NOW);
  real = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  static PJRT_Api api = *real;
  api.PJRT_Client_Create = create_client;
  api.PJRT_Client_BufferFromHostBuffer = upload;
  api.PJRT_Buffer_ToHostBuffer = download;
  api.PJRT_LoadedExecutable_Execute = execute;
  api.PJRT_Executable_GetCompiledMemoryStats = claim_no_memory;
  const char* given = std::getenv("LOCKSTEP_SPY_POSES_AS");
  const std::string_view role = given != nullptr ? given : "";
  if (role == "old") api.struct_size = offsetof(PJRT_Api, PJRT_Compile);
  if (role == "future") api.pjrt_api_version.major_version = 1;
  return &api;
}
