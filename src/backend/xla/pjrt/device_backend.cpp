// The back end for devices that are there. Steps run ahead of the host, variables stay on the
// devices, and a result comes back only if it is read.
#include <deque>
#include <mutex>

#include "backend/xla/pjrt/pjrt.hpp"
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"
#include "core/late_elements.hpp"
#include "core/machine.hpp"

namespace lockstep::backend::xla {
namespace {

/// One step that runs and one that is ready keep a device busy. More would only hold more batches.
constexpr int most_steps_in_flight = 2;
/// A client's number of CPU devices is fixed when it is made, and each has a thread.
constexpr int least_cpu_devices = 8;

Array late_array(const pjrt::DeviceBuffer& buffer, const Type& type) {
  return LateElements::make_array(type,
                                  [buffer, rank = type.shape.rank()](std::span<std::byte> into) {
                                    buffer.download(into, rank);
                                  });
}

struct ReplicatedBuffer : Buffer {
  [[nodiscard]] Array download() const override {
    Array value(type.dtype, type.shape);
    copies[0].download(value.mutable_memory(), type.shape.rank());
    return value;
  }

  Type type;
  std::vector<pjrt::DeviceBuffer> copies;
};

struct XlaProgram : Program {
  XlaProgram(const graph::Graph& graph, const Module& module, pjrt::Executable compiled)
      : executable(std::move(compiled)),
        arguments(module.arguments),
        interface(graph::without_nodes(graph)) {
    for (const graph::Id id : graph.outputs) output_types.push_back(graph[id].type);
  }
  [[nodiscard]] std::int64_t bytes_per_device() const override {
    return executable.bytes_per_device();
  }

  pjrt::Executable executable;
  std::vector<int> arguments;
  graph::Graph interface;
  std::vector<Type> output_types;
};

/// Work that devices have been given, and the host memory that they may still be reading.
class InFlight {
 public:
  explicit InFlight(const pjrt::Client& client) : client_(client) {}
  InFlight(const InFlight&) = delete;
  InFlight& operator=(const InFlight&) = delete;

  ~InFlight() {
    for (const pjrt::Event& event : events) {
      try {
        event.wait();
      } catch (const Error&) {  // NOLINT(bugprone-empty-catch)
        // The failure is in the step's results too, for whoever reads them.
      }
    }
  }

  pjrt::DeviceBuffer upload(Array value, int device) {
    return client_.upload(sources_.emplace_back(std::move(value)), device, events);
  }
  void wait() const {
    for (const pjrt::Event& event : events) event.wait();
  }

  std::vector<pjrt::Event> events;

 private:
  const pjrt::Client& client_;
  std::vector<Array> sources_;
};

class DeviceBackend : public Backend {
 public:
  DeviceBackend(const pjrt::Client& client, Platform platform, int replicas,
                MatrixPrecision precision)
      : client_(client), platform_(platform), replicas_(replicas), precision_(precision) {}

  [[nodiscard]] std::string devices() const override {
    return fmt::format("xla {} {}", static_cast<const void*>(&client_), replicas_);
  }
  [[nodiscard]] std::string signature() const override {
    return fmt::format("{} precision={}", devices(), static_cast<int>(precision_));
  }
  [[nodiscard]] int replicas() const override { return replicas_; }
  [[nodiscard]] Traits traits() const override {
    return {.description = fmt::format("{} x {}, through XLA", replicas_, client_.device_kind()),
            .device_bytes = platform_ == Platform::cpu ? available_memory() / replicas_
                                                       : client_.device_bytes(),
            .uses_host_memory = platform_ == Platform::cpu,
            .precision = precision_,
            .steps_ahead = most_steps_in_flight};
  }

  std::unique_ptr<Buffer> upload(const Array& value) override {
    auto buffer = std::make_unique<ReplicatedBuffer>();
    buffer->type = type_of(value);
    InFlight copies(client_);
    for (int i = 0; i < replicas_; ++i) buffer->copies.push_back(copies.upload(value, i));
    copies.wait();
    return buffer;
  }

  std::shared_ptr<Program> compile(const graph::Graph& graph) override {
    // The CPU plugin's maximum and minimum would otherwise drop NaN.
    const Named<bool> keep_nan = {{"xla_cpu_enable_fast_min_max", false}};
    const Named<bool> flags = platform_ == Platform::cpu ? keep_nan : Named<bool>();
    const Module module = to_compile(graph, precision_);
    return std::make_shared<XlaProgram>(graph, module,
                                        client_.compile(module.text, replicas_, flags));
  }

  std::vector<Array> run(Program& program, std::span<const Array> inputs,
                         std::span<Buffer* const> variables) override {
    const auto& compiled = static_cast<XlaProgram&>(program);
    const graph::Graph& interface = compiled.interface;
    const auto copies_of = [&](int parameter) -> std::vector<pjrt::DeviceBuffer>& {
      return static_cast<ReplicatedBuffer*>(variables[parameter - interface.inputs])->copies;
    };
    const std::scoped_lock lock(mutex_);
    auto step = std::make_unique<InFlight>(client_);
    std::vector<pjrt::DeviceBuffer> uploaded;
    std::vector<std::vector<PJRT_Buffer*>> arguments(replicas_);
    for (const int parameter : compiled.arguments) {
      for (int i = 0; i < replicas_; ++i) {
        if (parameter >= interface.inputs) {
          arguments[i].push_back(copies_of(parameter)[i].handle());
          continue;
        }
        const Shape& shape = interface.parameters[parameter].shape;
        const Array& all = inputs[parameter];
        const Array own = shape.rank() == 0 ? all : all.rows(i * shape[0], (i + 1) * shape[0]);
        arguments[i].push_back(uploaded.emplace_back(step->upload(own, i)).handle());
      }
    }
    finish_all_but(most_steps_in_flight - 1);

    const std::size_t first_update = compiled.output_types.size();
    const auto results =
        compiled.executable.start(arguments, first_update + interface.updates.size(), step->events);
    in_flight_.push_back(std::move(step));
    for (std::size_t j = 0; j < interface.updates.size(); ++j) {
      for (int i = 0; i < replicas_; ++i) {
        copies_of(interface.updates[j].parameter)[i] = results[i][first_update + j];
      }
    }
    std::vector<Array> outputs(first_update);
    for (std::size_t j = 0; j < first_update; ++j) {
      outputs[j] = late_array(results[0][j], compiled.output_types[j]);
    }
    return outputs;
  }

  void wait() override {
    const std::scoped_lock lock(mutex_);
    finish_all_but(0);
  }

 private:
  void finish_all_but(std::size_t latest) {
    while (in_flight_.size() > latest) {
      const std::unique_ptr<InFlight> oldest = std::move(in_flight_.front());
      in_flight_.pop_front();
      oldest->wait();
    }
  }

  const pjrt::Client& client_;
  Platform platform_;
  int replicas_;
  MatrixPrecision precision_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<InFlight>> in_flight_;
};

[[noreturn]] void refuse_pod_slice() {
  fail(ErrorKind::unavailable,
       "this machine is one host of a TPU pod slice, and several hosts are not yet supported.",
       Hint("Use a TPU with a single host, such as a v5e-8."));
}

}  // namespace

std::unique_ptr<Backend> make_backend(Platform platform, int replicas, MatrixPrecision precision) {
  // Before the plugin is loaded: on a slice, that would wait for all the other hosts.
  if (platform == Platform::tpu && is_in_pod_slice()) refuse_pod_slice();
  if (!has_hardware(platform)) {
    fail(ErrorKind::unavailable, "this machine has no {}.",
         platform == Platform::tpu ? "TPU" : "NVIDIA GPU with a driver",
         Hint("On one that has, pip install {} fetches the plugin.", pip_package(platform)));
  }
  const std::filesystem::path plugin = require_plugin(platform);
  prepare_to_load(platform, plugin);
  Named<std::int64_t> options;
  if (platform == Platform::cpu) {
    options.set("cpu_device_count", std::max(replicas, least_cpu_devices));
  }
  const pjrt::Client& client = pjrt::Client::of(plugin, options);
  if (client.spans_hosts()) refuse_pod_slice();
  if (client.devices() < std::max(replicas, 1)) {
    fail(ErrorKind::unavailable, "this process has {} such devices, and not {}.", client.devices(),
         std::max(replicas, 1),
         Hint("{}", platform == Platform::cpu
                        ? "Their number is fixed at first use: make the largest strategy first."
                        : "Ask for fewer, or give no number to use them all."));
  }
  if (precision == MatrixPrecision::automatic) {
    // NVIDIA's tensor cores have had bf16 since Ampere.
    const bool has_bf16 = platform == Platform::tpu || client.compute_capability() >= 8;
    precision = has_bf16 ? MatrixPrecision::bf16 : MatrixPrecision::f32;
  }
  return std::make_unique<DeviceBackend>(client, platform,
                                         replicas > 0 ? replicas : client.devices(), precision);
}

}  // namespace lockstep::backend::xla
