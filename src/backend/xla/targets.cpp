#include "backend/xla/targets.hpp"

#include <charconv>

#include "core/fail.hpp"

namespace lockstep::backend::xla {
namespace {

Target tpu_target(const std::string& name) {
  struct Host {
    const char* topology;
    std::vector<std::int64_t> chips;
    std::int64_t gibibytes;
  };
  static const Named<Host> hosts = {
      {"v5e-1", {"v5e:1x1", {1, 1, 1}, 16}}, {"v5e-4", {"v5e:2x2", {2, 2, 1}, 16}},
      {"v5e-8", {"v5e:2x4", {2, 4, 1}, 16}}, {"v6e-1", {"v6e:1x1", {1, 1, 1}, 32}},
      {"v6e-4", {"v6e:2x2", {2, 2, 1}, 32}}, {"v6e-8", {"v6e:2x4", {2, 4, 1}, 32}},
  };
  if (!hosts.contains(name)) {
    fail(ErrorKind::unknown_name, "there is no TPU target \"{}\".", name,
         Hint("Choose from {}.", quoted_list(hosts.names())));
  }
  const Host& host = hosts[name];
  return {"a TPU " + name,
          host.topology,
          {{"chips_per_host_bounds", host.chips}},
          host.gibibytes << 30};
}

/// What CUDA reports of a card. A core is a streaming multiprocessor.
struct GpuModel {
  const char* name;
  int capability;
  int cores;
  int fpus_per_core;
  int threads_per_core;
  int shared_kib_per_core;
  int shared_kib_per_block;
  int cache_mib;
  double gigahertz;
  std::int64_t gigabytes_per_second;
  std::int64_t bytes;
};

/// XLA's GpuTargetConfigProto, as text. It has only fields that older plugins know too.
std::string config_of(const GpuModel& gpu) {
  return fmt::format(
      R"(platform_name: "CUDA"
device_description_str: "{}"
dnn_version_info {{ major: 9 minor: 10 }}
runtime_version {{ major: 12 minor: 9 }}
gpu_device_info {{
  cuda_compute_capability {{ major: {} minor: {} feature_extension: {} }}
  core_count: {} fpus_per_core: {} threads_per_core_limit: {}
  shared_memory_per_core: {} shared_memory_per_block_optin: {} l2_cache_size: {}
  clock_rate_ghz: {} memory_bandwidth: {} device_memory_size: {}
  threads_per_warp: 32 threads_per_block_limit: 1024 shared_memory_per_block: 49152
  registers_per_core_limit: 65536 registers_per_block_limit: 65536
  block_dim_limit_x: 2147483647 block_dim_limit_y: 65535 block_dim_limit_z: 65535
}})",
      gpu.name, gpu.capability / 10, gpu.capability % 10,
      gpu.capability >= 90 ? "ACCELERATED_FEATURES" : "NONE", gpu.cores, gpu.fpus_per_core,
      gpu.threads_per_core, gpu.shared_kib_per_core << 10, gpu.shared_kib_per_block << 10,
      gpu.cache_mib << 20, gpu.gigahertz, gpu.gigabytes_per_second * 1000000000, gpu.bytes);
}

Target gpu_target(const std::string& name) {
  static const Named<GpuModel> models = {
      {"h100",
       {"NVIDIA H100 80GB HBM3", 90, 132, 128, 2048, 228, 227, 50, 1.98, 3352, 84942979072}},
      {"a100", {"NVIDIA A100-SXM4-40GB", 80, 108, 64, 2048, 164, 163, 40, 1.41, 1555, 42298834944}},
      {"t4", {"Tesla T4", 75, 40, 64, 1024, 64, 64, 4, 1.59, 320, 15835660288}},
  };
  constexpr int most_in_a_host = 8;
  const std::string model = name.substr(0, name.find('-'));
  const std::string number = model == name ? "1" : name.substr(model.size() + 1);
  int count = 0;
  const char* end = std::from_chars(number.data(), number.data() + number.size(), count).ptr;
  if (!models.contains(model) || *end != 0 || count < 1 || count > 1024 ||
      (count > most_in_a_host && count % most_in_a_host != 0)) {
    fail(ErrorKind::unknown_name, "there is no GPU target \"{}\".", name,
         Hint("Choose from {}. For several, add their number, as in \"h100-4\": up to 8, or whole "
              "hosts of 8.",
              quoted_list(models.names())));
  }
  const GpuModel& gpu = models[model];
  const int in_a_host = std::min(count, most_in_a_host);
  return {fmt::format("{} x {}", count, gpu.name),
          "",
          {{"target_config", config_of(gpu)},
           {"topology", fmt::format("1x{}x{}", count / in_a_host, in_a_host)}},
          gpu.bytes,
          gpu.capability};
}

}  // namespace

Target find_target(Platform platform, const std::string& name) {
  return platform == Platform::tpu ? tpu_target(name) : gpu_target(name);
}

}  // namespace lockstep::backend::xla
