#pragma once

#include <pjrt_c_api.h>

#include <array>
#include <string_view>

#include "backend/xla/pjrt/pjrt.hpp"

// Calling into a plugin. Only the files of this folder include the C header.
namespace lockstep::backend::xla::pjrt {

/// Frees the error, if there is one, and throws it.
void raise_if(const PJRT_Api& api, PJRT_Error* error, std::string_view name);

/// Frees the error, and returns whether there was one.
bool discard(const PJRT_Api& api, PJRT_Error* error);

/// Makes a call with a tail of zeros after its arguments. A newer plugin's struct may be longer
/// than ours, and some read or write the new members without a look at `struct_size`.
template <class Result, class Arguments>
Result call(Result (*function)(Arguments*), Arguments& arguments) {
  struct Padded {
    ~Padded() { results = own; }

    Arguments& results;
    Arguments own;
    std::array<std::byte, 256> tail{};
  } padded{arguments, arguments};
  return function(&padded.own);
}

template <class Arguments>
Arguments invoke(const PJRT_Api& api, PJRT_Error* (*function)(Arguments*), std::string_view name,
                 Arguments arguments) {
  raise_if(api, call(function, arguments), name);
  return arguments;
}

/// They point into `options`.
std::vector<PJRT_NamedValue> named_values(const Options& options);

int id_of(const PJRT_Api& api, PJRT_DeviceDescription* device);

/// A serialised CompileOptionsProto, for one replica on each of these devices.
std::string compile_options(const std::vector<int>& device_ids, const Named<bool>& flags);

PJRT_Program program_of(const std::string& stablehlo);

/// Lets a plugin call `store`, which must outlive it, with `prefix` before each key.
void connect(PJRT_Client_Create_Args& call, Store& store, std::string prefix);

}  // namespace lockstep::backend::xla::pjrt

/// The argument struct of PJRT_`name`, with these designated members and all others zero.
#define LOCKSTEP_PJRT_ARGS(name, ...) \
  (PJRT_##name##_Args{.struct_size = PJRT_##name##_Args_STRUCT_SIZE, __VA_ARGS__})

/// Calls PJRT_`name`, and gives the argument struct back with its results.
#define LOCKSTEP_PJRT(api, name, ...) \
  invoke(api, (api).PJRT_##name, "PJRT_" #name, LOCKSTEP_PJRT_ARGS(name, __VA_ARGS__))

/// A deleter for a handle, which PJRT_`name`_Destroy takes as `member`.
#define LOCKSTEP_PJRT_DELETER(api, name, member)                           \
  [plugin = &(api)](auto* handle) {                                        \
    auto arguments = LOCKSTEP_PJRT_ARGS(name##_Destroy, .member = handle); \
    discard(*plugin, call(plugin->PJRT_##name##_Destroy, arguments));      \
  }
