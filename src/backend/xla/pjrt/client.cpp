// Devices, and the buffers on them.
#include <atomic>

#include "backend/xla/pjrt/api.hpp"
#include "core/unreachable.hpp"

namespace lockstep::backend::xla::pjrt {
namespace {

PJRT_Buffer_Type buffer_type(DType dtype) {
  switch (dtype) {
    case i32: return PJRT_Buffer_Type_S32;
    case u32: return PJRT_Buffer_Type_U32;
    case u8: return PJRT_Buffer_Type_U8;
    case boolean: return PJRT_Buffer_Type_PRED;
    case f32: return PJRT_Buffer_Type_F32;
    case bf16: return PJRT_Buffer_Type_BF16;
    // These never leave the host.
    case i64:
    case bytes: break;
  }
  unreachable();
}

PJRT_DeviceDescription* describe(const PJRT_Api& api, PJRT_Device* device) {
  return LOCKSTEP_PJRT(api, Device_GetDescription, .device = device).device_description;
}

}  // namespace

Event::Event(const PJRT_Api& api, PJRT_Event* event)
    : api_(&api), event_(event, LOCKSTEP_PJRT_DELETER(api, Event, event)) {}

void Event::wait() const { LOCKSTEP_PJRT(*api_, Event_Await, .event = event_.get()); }

DeviceBuffer::DeviceBuffer(const PJRT_Api& api, PJRT_Buffer* buffer)
    : api_(&api), buffer_(buffer, LOCKSTEP_PJRT_DELETER(api, Buffer, buffer)) {}

void DeviceBuffer::download(std::span<std::byte> into, int rank) const {
  // With no layout given, the axes would come in the device's order, which on a TPU may be any.
  std::vector<std::int64_t> innermost_first(rank);
  for (int i = 0; i < rank; ++i) innermost_first[i] = rank - 1 - i;
  PJRT_Buffer_MemoryLayout layout{.struct_size = PJRT_Buffer_MemoryLayout_STRUCT_SIZE};
  layout.type = PJRT_Buffer_MemoryLayout_Type_Tiled;
  layout.tiled = {.struct_size = PJRT_Buffer_MemoryLayout_Tiled_STRUCT_SIZE,
                  .minor_to_major = innermost_first.data(),
                  .minor_to_major_size = innermost_first.size()};
  const auto copy =
      LOCKSTEP_PJRT(*api_, Buffer_ToHostBuffer, .src = buffer_.get(), .host_layout = &layout,
                    .dst = into.data(), .dst_size = into.size());
  Event(*api_, copy.event).wait();
}

Client::Client(const PJRT_Api& api, const Options& options, Store* store) : api_(api) {
  const std::vector<PJRT_NamedValue> values = named_values(options);
  auto arguments = LOCKSTEP_PJRT_ARGS(Client_Create, .create_options = values.data(),
                                      .num_options = values.size());
  // Every client uses the same keys.
  static std::atomic<int> connected = 0;
  if (store != nullptr) connect(arguments, *store, std::to_string(connected++) + '/');
  client_ = invoke(api, api.PJRT_Client_Create, "PJRT_Client_Create", arguments).client;
  const auto found = LOCKSTEP_PJRT(api, Client_AddressableDevices, .client = client_);
  devices_ = {found.addressable_devices, found.num_addressable_devices};
}

std::vector<int> Client::own_ids() const {
  std::vector<int> ids;
  for (PJRT_Device* device : devices_) ids.push_back(id_of(api_, describe(api_, device)));
  return ids;
}

std::size_t Client::devices_in_job() const {
  return LOCKSTEP_PJRT(api_, Client_Devices, .client = client_).num_devices;
}

std::string Client::device_kind() const {
  const auto kind = LOCKSTEP_PJRT(api_, DeviceDescription_Kind,
                                  .device_description = describe(api_, devices_[0]));
  return {kind.device_kind, kind.device_kind_size};
}

std::int64_t Client::device_bytes() const {
  auto stats = LOCKSTEP_PJRT_ARGS(Device_MemoryStats, .device = devices_[0]);
  const bool failed = discard(api_, call(api_.PJRT_Device_MemoryStats, stats));
  return !failed && stats.bytes_limit_is_set ? stats.bytes_limit : 0;
}

DeviceBuffer Client::upload(const Array& value, int device, std::vector<Event>& copied) const {
  const std::vector<std::int64_t>& dims = value.shape().dims();
  const auto made = LOCKSTEP_PJRT(
      api_, Client_BufferFromHostBuffer, .client = client_, .data = value.memory().data(),
      .type = buffer_type(value.dtype()), .dims = dims.data(), .num_dims = dims.size(),
      .host_buffer_semantics = PJRT_HostBufferSemantics_kImmutableUntilTransferCompletes,
      .device = devices_[device]);
  copied.emplace_back(api_, made.done_with_host_buffer);
  return {api_, made.buffer};
}

Executable Client::compile(const std::string& stablehlo, const std::vector<int>& assignment,
                           const Named<bool>& flags) const {
  const std::string options = compile_options(assignment, flags);
  const PJRT_Program program = program_of(stablehlo);
  return {api_,
          LOCKSTEP_PJRT(api_, Client_Compile, .client = client_, .program = &program,
                        .compile_options = options.data(), .compile_options_size = options.size())
              .executable,
          devices_};
}

}  // namespace lockstep::backend::xla::pjrt
