#include "backend/xla/pjrt/api.hpp"

#include <dlfcn.h>

#include <cstddef>
#include <cstdlib>
#include <map>
#include <mutex>

#include "core/fail.hpp"

namespace lockstep::backend::xla::pjrt {
namespace {

constexpr const char* reinstall = "Install it again with pip.";

// Any plugin that has these will do, whatever its minor version.
#define LOCKSTEP_PJRT_CALLS(X)                 \
  X(Error_Destroy)                             \
  X(Error_Message)                             \
  X(Error_GetCode)                             \
  X(Plugin_Initialize)                         \
  X(Event_Destroy)                             \
  X(Event_Await)                               \
  X(Client_Create)                             \
  X(Client_Devices)                            \
  X(Client_AddressableDevices)                 \
  X(Client_Compile)                            \
  X(Client_BufferFromHostBuffer)               \
  X(DeviceDescription_Id)                      \
  X(DeviceDescription_Kind)                    \
  X(Device_GetDescription)                     \
  X(Device_MemoryStats)                        \
  X(Executable_Destroy)                        \
  X(LoadedExecutable_AddressableDevices)       \
  X(LoadedExecutable_Destroy)                  \
  X(LoadedExecutable_GetExecutable)            \
  X(LoadedExecutable_Execute)                  \
  X(Buffer_Destroy)                            \
  X(Buffer_ToHostBuffer)                       \
  X(TopologyDescription_Create)                \
  X(TopologyDescription_Destroy)               \
  X(TopologyDescription_GetDeviceDescriptions) \
  X(Compile)                                   \
  X(Executable_GetCompiledMemoryStats)

/// The first call that the plugin's table is too short for, or has no function for; else null.
const char* missing_call(const PJRT_Api& api) {
#define LOCKSTEP_PJRT_REQUIRE(name)                                                       \
  if (api.struct_size <= offsetof(PJRT_Api, PJRT_##name) || api.PJRT_##name == nullptr) { \
    return "PJRT_" #name;                                                                 \
  }
  LOCKSTEP_PJRT_CALLS(LOCKSTEP_PJRT_REQUIRE)
#undef LOCKSTEP_PJRT_REQUIRE
  return nullptr;
}

const PJRT_Api& open_plugin(const std::string& path) {
  // XLA would otherwise fill standard error with notes on its own progress.
  setenv("TF_CPP_MIN_LOG_LEVEL", "1", 0);
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr)
    fail(ErrorKind::unavailable, "cannot load the plugin {}: {}.", Subject(path), dlerror(),
         Hint(reinstall));
  const auto get_api = reinterpret_cast<const PJRT_Api* (*)()>(dlsym(library, "GetPjrtApi"));
  const PJRT_Api* api = get_api != nullptr ? get_api() : nullptr;
  if (api == nullptr)
    fail(ErrorKind::unavailable, "{} is not a PJRT plugin.", Subject(path), Hint(reinstall));
  const PJRT_Api_Version& version = api->pjrt_api_version;
  if (version.major_version != PJRT_API_MAJOR) {
    fail(ErrorKind::unavailable, "the plugin {} speaks PJRT {}.{}, and this Lockstep speaks {}.{}.",
         Subject(path), version.major_version, version.minor_version, PJRT_API_MAJOR,
         PJRT_API_MINOR, Hint("Use a newer Lockstep, or install an older plugin with pip."));
  }
  if (const char* call = missing_call(*api)) {
    fail(ErrorKind::unavailable, "the plugin {} is too old: at PJRT {}.{} it lacks {}.",
         Subject(path), version.major_version, version.minor_version, call,
         Hint("Upgrade it with pip."));
  }
  LOCKSTEP_PJRT(*api, Plugin_Initialize);
  return *api;
}

}  // namespace

const PJRT_Api& load(const std::filesystem::path& plugin) {
  static std::mutex mutex;
  static std::map<std::filesystem::path, const PJRT_Api*> loaded;
  const std::scoped_lock lock(mutex);
  const PJRT_Api*& api = loaded[plugin];
  if (api == nullptr) api = &open_plugin(plugin);
  return *api;
}

bool discard(const PJRT_Api& api, PJRT_Error* error) {
  if (error == nullptr) return false;
  auto arguments = LOCKSTEP_PJRT_ARGS(Error_Destroy, .error = error);
  call(api.PJRT_Error_Destroy, arguments);
  return true;
}

void raise_if(const PJRT_Api& api, PJRT_Error* error, std::string_view name) {
  if (error == nullptr) return;
  auto text = LOCKSTEP_PJRT_ARGS(Error_Message, .error = error);
  call(api.PJRT_Error_Message, text);
  const std::string message(text.message, text.message_size);
  auto status = LOCKSTEP_PJRT_ARGS(Error_GetCode, .error = error);
  discard(api, call(api.PJRT_Error_GetCode, status));
  discard(api, error);
  // An error that is passed on from buffer to buffer keeps its text, but not always its code.
  if (status.code == PJRT_Error_Code_RESOURCE_EXHAUSTED ||
      message.find("Out of memory") != std::string::npos) {
    fail(ErrorKind::out_of_memory, "the device is out of memory.",
         Hint("Use a smaller batch or smaller images. `lockstep "
              "check` tells what a step needs.\n  XLA says: {}",
              message));
  }
  if (message.find("DNN library initialization failed") != std::string::npos) {
    fail(ErrorKind::unavailable, "XLA could not start cuDNN.",
         Hint("It must be as new as the one that the plugin was built with: upgrade it with pip. "
              "If it is, leave it more of the GPU's memory."));
  }
  fail(ErrorKind::backend, "XLA failed in {}: {}", name, message);
}

std::vector<PJRT_NamedValue> named_values(const Options& options) {
  std::vector<PJRT_NamedValue> values;
  for (const auto& [name, option] : options) {
    PJRT_NamedValue value{.struct_size = PJRT_NamedValue_STRUCT_SIZE,
                          .name = name.data(),
                          .name_size = name.size(),
                          .value_size = 1};
    if (const auto* flag = std::get_if<bool>(&option)) {
      value.type = PJRT_NamedValue_kBool;
      value.bool_value = *flag;
    } else if (const auto* whole = std::get_if<std::int64_t>(&option)) {
      value.type = PJRT_NamedValue_kInt64;
      value.int64_value = *whole;
    } else if (const auto* real = std::get_if<float>(&option)) {
      value.type = PJRT_NamedValue_kFloat;
      value.float_value = *real;
    } else if (const auto* text = std::get_if<std::string>(&option)) {
      value.type = PJRT_NamedValue_kString;
      value.string_value = text->data();
      value.value_size = text->size();
    } else {
      const auto& list = std::get<std::vector<std::int64_t>>(option);
      value.type = PJRT_NamedValue_kInt64List;
      value.int64_array_value = list.data();
      value.value_size = list.size();
    }
    values.push_back(value);
  }
  return values;
}

int id_of(const PJRT_Api& api, PJRT_DeviceDescription* device) {
  return LOCKSTEP_PJRT(api, DeviceDescription_Id, .device_description = device).id;
}

}  // namespace lockstep::backend::xla::pjrt
