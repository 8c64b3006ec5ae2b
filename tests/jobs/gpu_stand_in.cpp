// A PJRT plugin that poses as one host's GPUs in a job of several, on the CPU plugin named by
// LOCKSTEP_STAND_ON. That has no collectives between processes, so each process runs every replica,
// and gets the other hosts' arguments through the store's callbacks. It shows what Lockstep asks,
// and nothing of what NCCL would do. Host number STAND_IN_FAILING fails its third run.
#include <dlfcn.h>
#include <pjrt_c_api.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <iostream>
#include <map>
#include <span>
#include <string>
#include <vector>

/// Calls the real plugin, and gives the argument struct back with its results.
#define REAL(name, ...)      \
  checked(real->PJRT_##name, \
          PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

namespace {

using Devices = std::vector<PJRT_Device*>;

const PJRT_Api* real = nullptr;
PJRT_Client_Create_Args created;
std::map<PJRT_Client*, Devices> own_devices;
int host = 0;
std::int64_t hosts = 1;
int compiled = 0;
int runs = 0;

/// This plugin's one error, beside those of the real one.
struct Failure {
  PJRT_Error_Code code;
  std::string message;
} failure;

PJRT_Error* own_error() { return reinterpret_cast<PJRT_Error*>(&failure); }

PJRT_CallbackError make_error = [](PJRT_Error_Code code, const char* message, std::size_t size) {
  failure = {code, {message, size}};
  return own_error();
};

template <class Arguments>
Arguments checked(PJRT_Error* (*function)(Arguments*), Arguments arguments) {
  if (function(&arguments) != nullptr) std::abort();
  return arguments;
}

void finish(PJRT_Event* event) {
  REAL(Event_Await, .event = event);
  REAL(Event_Destroy, .event = event);
}

/// As XLA does, this calls the store from a thread of its own.
template <class Call, class Callback>
PJRT_Error* call_store(Callback callback, void* user, const std::string& key, Call& call) {
  call.struct_size = sizeof call;
  call.key = key.data();
  call.key_size = key.size();
  call.callback_error = &make_error;
  call.user_arg = user;
  return std::async(std::launch::async, callback, &call).get();
}

void put(const std::string& key, const std::string& value) {
  PJRT_KeyValuePutCallback_Args call{.value = value.data(), .value_size = value.size()};
  if (call_store(created.kv_put_callback, created.kv_put_user_arg, key, call) != nullptr)
    std::abort();
}

PJRT_Error* get(const std::string& key, std::string& value) {
  PJRT_KeyValueGetCallback_Args call{.timeout_in_ms = -1};
  if (PJRT_Error* error = call_store(created.kv_get_callback, created.kv_get_user_arg, key, call))
    return error;
  value.assign(call.value, call.value_size);
  call.value_deleter_callback(call.value);
  return nullptr;
}

bool has(const std::string& key) {
  PJRT_KeyValueTryGetCallback_Args call{};
  if (call_store(created.kv_try_get_callback, created.kv_try_get_user_arg, key, call) == nullptr) {
    call.value_deleter_callback(call.value);
    return true;
  }
  if (failure.code != PJRT_Error_Code_NOT_FOUND) std::abort();
  return false;
}

PJRT_Error* meet(const std::string& place) {
  if (hosts == 1) return nullptr;
  put(place + std::to_string(host), "");
  for (int other = 0; other < hosts; ++other) {
    std::string nothing;
    if (PJRT_Error* error = get(place + std::to_string(other), nothing)) return error;
    if (!has(place + std::to_string(other)) || has("no such key")) std::abort();
  }
  return nullptr;
}

/// Says on standard error what was asked for.
PJRT_Error* create_client(PJRT_Client_Create_Args* call) {
  created = *call;
  std::int64_t each = 0;
  std::string line = "client";
  for (const PJRT_NamedValue& option : std::span(call->create_options, call->num_options)) {
    const std::string name(option.name, option.name_size);
    line += ' ' + name;
    if (option.type == PJRT_NamedValue_kInt64List) {
      each = static_cast<std::int64_t>(option.value_size);
      for (const auto number : std::span(option.int64_array_value, each))
        line += ' ' + std::to_string(number);
    }
    if (option.type == PJRT_NamedValue_kBool) line += option.bool_value ? " yes" : " no";
    if (option.type == PJRT_NamedValue_kFloat)
      line += ' ' + std::to_string(option.float_value).substr(0, 4);
    if (option.type == PJRT_NamedValue_kInt64) line += ' ' + std::to_string(option.int64_value);
    if (name == "node_id") host = static_cast<int>(option.int64_value);
    if (name == "num_nodes") hosts = option.int64_value;
  }
  std::cerr << line + '\n';
  if (PJRT_Error* error = meet("client ")) return error;

  const std::string name = "cpu_device_count";
  const PJRT_NamedValue count{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                              .name = name.data(),
                              .name_size = name.size(),
                              .type = PJRT_NamedValue_kInt64,
                              .int64_value = hosts * each,
                              .value_size = 1};
  call->client = REAL(Client_Create, .create_options = &count, .num_options = 1).client;
  // Of two hosts with two devices each, the first has 3 and 1, and the second 2 and 0.
  const auto all = REAL(Client_Devices, .client = call->client);
  for (std::int64_t id = hosts * each - 1 - host; id >= 0; id -= hosts) {
    own_devices[call->client].push_back(all.devices[id]);
  }
  return nullptr;
}

PJRT_Error* list_own_devices(PJRT_Client_AddressableDevices_Args* call) {
  call->addressable_devices = own_devices[call->client].data();
  call->num_addressable_devices = own_devices[call->client].size();
  return nullptr;
}

/// As plugin 0.9.2 does, this writes past the end of the struct.
PJRT_Error* tell_memory(PJRT_Device_MemoryStats_Args* call) {
  auto* beyond = reinterpret_cast<std::int64_t*>(call + 1);
  if (std::ranges::count(std::span(beyond, 8), 0) != 8) std::abort();
  *beyond = -1;
  call->bytes_limit = std::int64_t{1} << 30;
  call->bytes_limit_is_set = true;
  return nullptr;
}

struct Placement {
  /// By replica.
  Devices all;
  /// In the order in which Lockstep is told to pass their arguments, which is not the replicas'.
  Devices own;
};
std::map<PJRT_LoadedExecutable*, Placement> placements;

/// XLA's hosts share the tuning of kernels, and so wait for one another here.
PJRT_Error* compile(PJRT_Client_Compile_Args* call) {
  if (PJRT_Error* error = meet("program " + std::to_string(compiled++) + ' ')) return error;
  if (PJRT_Error* error = real->PJRT_Client_Compile(call)) return error;
  const auto used = REAL(LoadedExecutable_AddressableDevices, .executable = call->executable);
  Placement& placement = placements[call->executable];
  placement.all.assign(used.addressable_devices,
                       used.addressable_devices + used.num_addressable_devices);
  placement.own.assign(placement.all.rbegin(), placement.all.rend());
  std::erase_if(placement.own, [&](PJRT_Device* device) {
    return std::ranges::count(own_devices[call->client], device) == 0;
  });
  return nullptr;
}

PJRT_Error* list_used_devices(PJRT_LoadedExecutable_AddressableDevices_Args* call) {
  call->addressable_devices = placements[call->executable].own.data();
  call->num_addressable_devices = placements[call->executable].own.size();
  return nullptr;
}

std::size_t size_of(PJRT_Buffer* buffer) {
  return REAL(Buffer_ToHostBuffer, .src = buffer).dst_size;
}

std::string pack(std::span<PJRT_Buffer* const> buffers) {
  std::string all;
  for (PJRT_Buffer* buffer : buffers) {
    std::string bytes(size_of(buffer), 0);
    finish(REAL(Buffer_ToHostBuffer, .src = buffer, .dst = bytes.data(), .dst_size = bytes.size())
               .event);
    all += bytes;
  }
  return all;
}

std::vector<PJRT_Buffer*> unpack(const char* bytes, std::span<PJRT_Buffer* const> like,
                                 PJRT_Device* device) {
  std::vector<PJRT_Buffer*> buffers;
  for (PJRT_Buffer* other : like) {
    const auto shape = REAL(Buffer_Dimensions, .buffer = other);
    const auto made =
        REAL(Client_BufferFromHostBuffer, .client = own_devices.begin()->first, .data = bytes,
             .type = REAL(Buffer_ElementType, .buffer = other).type, .dims = shape.dims,
             .num_dims = shape.num_dims,
             .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableOnlyDuringCall,
             .device = device);
    finish(made.done_with_host_buffer);
    buffers.push_back(made.buffer);
    bytes += size_of(other);
  }
  return buffers;
}

std::string key_of(PJRT_Device* device) {
  PJRT_DeviceDescription* description =
      REAL(Device_GetDescription, .device = device).device_description;
  return std::to_string(runs) + '/' +
         std::to_string(REAL(DeviceDescription_Id, .device_description = description).id);
}

PJRT_Error* execute(PJRT_LoadedExecutable_Execute_Args* call) {
  const char* failing = std::getenv("STAND_IN_FAILING");
  if (++runs == 3 && failing != nullptr && std::atoi(failing) == host) {
    failure = {PJRT_Error_Code_INTERNAL, "the device fell off the bus"};
    return own_error();
  }
  const auto& [all, own] = placements[call->executable];
  if (call->num_devices != own.size()) std::abort();
  const auto arguments_of = [&](std::size_t place) {
    return std::span(call->argument_lists[place], call->num_args);
  };
  for (std::size_t place = 0; own.size() < all.size() && place < own.size(); ++place) {
    put(key_of(own[place]), pack(arguments_of(place)));
  }
  PJRT_Executable* inner =
      REAL(LoadedExecutable_GetExecutable, .loaded_executable = call->executable).executable;
  const std::size_t outputs = REAL(Executable_NumOutputs, .executable = inner).num_outputs;
  REAL(Executable_Destroy, .executable = inner);

  std::vector<std::vector<PJRT_Buffer*>> foreign;
  std::vector<PJRT_Buffer* const*> arguments;
  std::vector<PJRT_Buffer**> results;
  for (PJRT_Device* device : all) {
    if (const auto found = std::ranges::find(own, device); found != own.end()) {
      arguments.push_back(call->argument_lists[found - own.begin()]);
      results.push_back(call->output_lists[found - own.begin()]);
      continue;
    }
    std::string bytes;
    if (PJRT_Error* error = get(key_of(device), bytes)) return error;
    arguments.push_back(foreign.emplace_back(unpack(bytes.data(), arguments_of(0), device)).data());
    results.push_back(foreign.emplace_back(outputs).data());
  }
  std::vector<PJRT_Event*> events(all.size());
  REAL(LoadedExecutable_Execute, .executable = call->executable, .options = call->options,
       .argument_lists = arguments.data(), .num_devices = all.size(), .num_args = call->num_args,
       .output_lists = results.data(), .device_complete_events = events.data());
  for (std::size_t replica = 0; replica < all.size(); ++replica) {
    const auto found = std::ranges::find(own, all[replica]);
    if (found == own.end()) {
      finish(events[replica]);
    } else {
      call->device_complete_events[found - own.begin()] = events[replica];
    }
  }
  for (const auto& buffers : foreign) {
    for (PJRT_Buffer* buffer : buffers) REAL(Buffer_Destroy, .buffer = buffer);
  }
  return nullptr;
}

}  // namespace

extern "C" const PJRT_Api* GetPjrtApi() {
  void* library = dlopen(std::getenv("LOCKSTEP_STAND_ON"), RTLD_NOW);
  real = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"))();
  static PJRT_Api api = *real;
  api.PJRT_Client_Create = create_client;
  api.PJRT_Client_AddressableDevices = list_own_devices;
  api.PJRT_Device_MemoryStats = tell_memory;
  api.PJRT_Client_Compile = compile;
  api.PJRT_LoadedExecutable_AddressableDevices = list_used_devices;
  api.PJRT_LoadedExecutable_Execute = execute;
  api.PJRT_Error_Destroy = [](PJRT_Error_Destroy_Args* call) {
    if (call->error != own_error()) real->PJRT_Error_Destroy(call);
  };
  api.PJRT_Error_Message = [](PJRT_Error_Message_Args* call) {
    if (call->error != own_error()) return real->PJRT_Error_Message(call);
    call->message = failure.message.data();
    call->message_size = failure.message.size();
  };
  api.PJRT_Error_GetCode = [](PJRT_Error_GetCode_Args* call) {
    call->code = failure.code;
    return call->error != own_error() ? real->PJRT_Error_GetCode(call) : nullptr;
  };
  return &api;
}
