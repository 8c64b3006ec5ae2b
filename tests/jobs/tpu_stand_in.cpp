// A PJRT plugin that answers libtpu's calls for a topology, with a client of the CPU plugin named
// by LOCKSTEP_STAND_ON. It shows what Lockstep asks, and nothing of what libtpu would accept.
#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <cstdlib>
#include <iostream>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

namespace {

const PJRT_Api* real = nullptr;
PJRT_Client* client = nullptr;
std::vector<PJRT_DeviceDescription*> descriptions;
/// An executable is of use only while the loaded one that it came from lives.
std::vector<PJRT_LoadedExecutable*> programs;

PJRT_Error* create_client(std::int64_t devices) {
  constexpr std::string_view name = "cpu_device_count";
  const PJRT_NamedValue count{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                              .name = name.data(),
                              .name_size = name.size(),
                              .type = PJRT_NamedValue_kInt64,
                              .int64_value = devices,
                              .value_size = 1};
  PJRT_Client_Create_Args call{.struct_size = PJRT_Client_Create_Args_STRUCT_SIZE,
                               .create_options = &count,
                               .num_options = 1};
  PJRT_Error* error = real->PJRT_Client_Create(&call);
  client = call.client;
  return error;
}

/// Says on standard error what was asked for, and makes a device for each chip.
PJRT_Error* create_topology(PJRT_TopologyDescription_Create_Args* call) {
  std::cerr << "topology " << std::string_view(call->topology_name, call->topology_name_size);
  std::int64_t chips = 1;
  for (const PJRT_NamedValue& option : std::span(call->create_options, call->num_options)) {
    std::cerr << ' ' << std::string_view(option.name, option.name_size);
    for (const std::int64_t bound : std::span(option.int64_array_value, option.value_size)) {
      std::cerr << ' ' << bound;
      chips *= bound;
    }
  }
  std::cerr << '\n';
  return create_client(chips);
}

PJRT_Error* destroy_topology(PJRT_TopologyDescription_Destroy_Args* /*call*/) {
  for (PJRT_LoadedExecutable* program : std::exchange(programs, {})) {
    PJRT_LoadedExecutable_Destroy_Args call{
        .struct_size = PJRT_LoadedExecutable_Destroy_Args_STRUCT_SIZE, .executable = program};
    if (PJRT_Error* error = real->PJRT_LoadedExecutable_Destroy(&call)) return error;
  }
  PJRT_Client_Destroy_Args call{.struct_size = PJRT_Client_Destroy_Args_STRUCT_SIZE,
                                .client = client};
  return real->PJRT_Client_Destroy(&call);
}

PJRT_Error* describe_devices(PJRT_TopologyDescription_GetDeviceDescriptions_Args* call) {
  PJRT_Client_Devices_Args all{.struct_size = PJRT_Client_Devices_Args_STRUCT_SIZE,
                               .client = client};
  if (PJRT_Error* error = real->PJRT_Client_Devices(&all)) return error;
  descriptions.clear();
  for (PJRT_Device* device : std::span(all.devices, all.num_devices)) {
    PJRT_Device_GetDescription_Args one{.struct_size = PJRT_Device_GetDescription_Args_STRUCT_SIZE,
                                        .device = device};
    if (PJRT_Error* error = real->PJRT_Device_GetDescription(&one)) return error;
    descriptions.push_back(one.device_description);
  }
  call->descriptions = descriptions.data();
  call->num_descriptions = descriptions.size();
  return nullptr;
}

PJRT_Error* compile(PJRT_Compile_Args* call) {
  PJRT_Client_Compile_Args loaded{.struct_size = PJRT_Client_Compile_Args_STRUCT_SIZE,
                                  .client = client,
                                  .program = call->program,
                                  .compile_options = call->compile_options,
                                  .compile_options_size = call->compile_options_size};
  if (PJRT_Error* error = real->PJRT_Client_Compile(&loaded)) return error;
  programs.push_back(loaded.executable);
  PJRT_LoadedExecutable_GetExecutable_Args inner{
      .struct_size = PJRT_LoadedExecutable_GetExecutable_Args_STRUCT_SIZE,
      .loaded_executable = loaded.executable};
  if (PJRT_Error* error = real->PJRT_LoadedExecutable_GetExecutable(&inner)) return error;
  call->executable = inner.executable;
  return nullptr;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  void* library = dlopen(std::getenv("LOCKSTEP_STAND_ON"), RTLD_NOW);
  real = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  static PJRT_Api api = *real;
  api.PJRT_TopologyDescription_Create = create_topology;
  api.PJRT_TopologyDescription_Destroy = destroy_topology;
  api.PJRT_TopologyDescription_GetDeviceDescriptions = describe_devices;
  api.PJRT_Compile = compile;
  return &api;
}
