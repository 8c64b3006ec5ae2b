// Compiling programs, and running them.
#include <algorithm>

#include "backend/xla/pjrt/api.hpp"
#include "xla/compile_options.pb.h"

namespace lockstep::backend::xla::pjrt {

std::string compile_options(const std::vector<int>& device_ids, const Named<bool>& flags) {
  const auto replicas = static_cast<int>(device_ids.size());
  CompileOptions options;
  BuildOptions& build = *options.mutable_executable_build_options();
  build.set_device_ordinal(-1);
  build.set_num_replicas(replicas);
  build.set_num_partitions(1);
  DeviceAssignment& assignment = *build.mutable_device_assignment();
  assignment.set_replica_count(replicas);
  assignment.set_computation_count(1);
  DeviceAssignment::Computation& computation = *assignment.add_computation_devices();
  for (const int id : device_ids) computation.add_replica_device_ids(id);
  for (const auto& [name, value] : flags) {
    (*options.mutable_env_option_overrides())[name].set_bool_field(value);
  }
  return options.SerializeAsString();
}

PJRT_Program program_of(const std::string& stablehlo) {
  constexpr std::string_view format = "mlir";
  return {.struct_size = PJRT_Program_STRUCT_SIZE,
          .code = const_cast<char*>(stablehlo.data()),
          .code_size = stablehlo.size(),
          .format = format.data(),
          .format_size = format.size()};
}

Compiled::Compiled(const PJRT_Api& api, PJRT_Executable* executable)
    : api_(&api), executable_(executable, LOCKSTEP_PJRT_DELETER(api, Executable, executable)) {}

std::int64_t Compiled::bytes_per_device() const {
  const auto stats =
      LOCKSTEP_PJRT(*api_, Executable_GetCompiledMemoryStats, .executable = executable_.get());
  return stats.generated_code_size_in_bytes + stats.argument_size_in_bytes +
         stats.output_size_in_bytes - stats.alias_size_in_bytes + stats.temp_size_in_bytes;
}

Executable::Executable(const PJRT_Api& api, PJRT_LoadedExecutable* executable,
                       std::span<PJRT_Device* const> devices)
    : api_(&api),
      executable_(executable, LOCKSTEP_PJRT_DELETER(api, LoadedExecutable, executable)) {
  const auto used =
      LOCKSTEP_PJRT(api, LoadedExecutable_AddressableDevices, .executable = executable);
  for (PJRT_Device* device : std::span(used.addressable_devices, used.num_addressable_devices)) {
    order_.push_back(std::ranges::find(devices, device) - devices.begin());
  }
}

Compiled Executable::compiled() const {
  return {*api_, LOCKSTEP_PJRT(*api_, LoadedExecutable_GetExecutable,
                               .loaded_executable = executable_.get())
                     .executable};
}

std::vector<std::vector<DeviceBuffer>> Executable::start(
    const std::vector<std::vector<PJRT_Buffer*>>& arguments, std::size_t results,
    std::vector<Event>& finished) const {
  const std::size_t replicas = arguments.size();
  std::vector<PJRT_Buffer*> made(replicas * results);
  std::vector<PJRT_Buffer* const*> argument_lists(replicas);
  std::vector<PJRT_Buffer**> result_lists(replicas);
  for (std::size_t i = 0; i < replicas; ++i) {
    argument_lists[i] = arguments.at(order_.at(i)).data();
    result_lists[i] = made.data() + i * results;
  }
  std::vector<PJRT_Event*> events(replicas);
  PJRT_ExecuteOptions options{.struct_size = PJRT_ExecuteOptions_STRUCT_SIZE};
  LOCKSTEP_PJRT(*api_, LoadedExecutable_Execute, .executable = executable_.get(),
                .options = &options, .argument_lists = argument_lists.data(),
                .num_devices = replicas, .num_args = arguments[0].size(),
                .output_lists = result_lists.data(), .device_complete_events = events.data());
  std::vector<std::vector<DeviceBuffer>> buffers(replicas);
  for (std::size_t i = 0; i < replicas; ++i) {
    finished.emplace_back(*api_, events[i]);
    for (std::size_t j = 0; j < results; ++j)
      buffers[order_[i]].emplace_back(*api_, result_lists[i][j]);
  }
  return buffers;
}

Topology::Topology(const PJRT_Api& api, const std::string& name, const Options& options)
    : api_(api) {
  const std::vector<PJRT_NamedValue> values = named_values(options);
  topology_.reset(LOCKSTEP_PJRT(api, TopologyDescription_Create, .topology_name = name.data(),
                                .topology_name_size = name.size(), .create_options = values.data(),
                                .num_options = values.size())
                      .topology,
                  LOCKSTEP_PJRT_DELETER(api, TopologyDescription, topology));
  const auto found =
      LOCKSTEP_PJRT(api, TopologyDescription_GetDeviceDescriptions, .topology = topology_.get());
  for (PJRT_DeviceDescription* device : std::span(found.descriptions, found.num_descriptions)) {
    device_ids_.push_back(id_of(api, device));
  }
}

Compiled Topology::compile(const std::string& stablehlo, const Named<bool>& flags) const {
  const std::string options = compile_options(device_ids_, flags);
  const PJRT_Program program = program_of(stablehlo);
  return {api_,
          LOCKSTEP_PJRT(api_, Compile, .topology = topology_.get(), .program = &program,
                        .compile_options = options.data(), .compile_options_size = options.size())
              .executable};
}

}  // namespace lockstep::backend::xla::pjrt
