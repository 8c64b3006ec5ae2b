// The back end for devices that are there. Steps run ahead of the host, variables stay on the
// devices, and a result comes back only if it is read.
#include <deque>
#include <mutex>

#include "backend/xla/pjrt/devices.hpp"
#include "backend/xla/settings.hpp"
#include "backend/xla/stablehlo/stablehlo.hpp"
#include "backend/xla/xla_backend.hpp"
#include "core/fail.hpp"
#include "core/late_elements.hpp"
#include "core/machine.hpp"

namespace lockstep::backend::xla {
namespace {

/// One step that runs and one that is ready keep a device busy. More would only hold more batches.
constexpr int most_steps_in_flight = 2;

/// For compiling, starting or awaiting a step. Other hosts would wait for ever for a failed
/// one.
template <class Action>
auto or_abandon(const std::shared_ptr<Cluster>& cluster, const Action& action) {
  try {
    return action();
  } catch (const std::exception& error) {
    if (cluster) cluster->abandon(error.what());
    throw;
  }
}

Array late_array(const pjrt::DeviceBuffer& buffer, const Type& type,
                 const std::shared_ptr<Cluster>& cluster) {
  return LateElements::make_array(
      type, [buffer, cluster, rank = type.shape.rank()](std::span<std::byte> into) {
        or_abandon(cluster, [&] { buffer.download(into, rank); });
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
    return executable.compiled().bytes_per_device();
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
  DeviceBackend(Platform platform, const Devices& devices, Settings settings,
                std::shared_ptr<Cluster> cluster)
      : client_(devices.client),
        own_(devices.own),
        assignment_(devices.assignment),
        platform_(platform),
        settings_(std::move(settings)),
        cluster_(std::move(cluster)) {}

  [[nodiscard]] std::string devices() const override {
    return fmt::format("xla {} {}", static_cast<const void*>(&client_), replicas());
  }
  [[nodiscard]] std::string signature() const override {
    return devices() + ' ' + settings_.text();
  }
  [[nodiscard]] int replicas() const override { return static_cast<int>(assignment_.size()); }
  [[nodiscard]] Traits traits() const override {
    return {
        .description = fmt::format("{} x {}{}, through XLA", replicas(), client_.device_kind(),
                                   cluster_ ? fmt::format(" on {} ranks", cluster_->size()) : ""),
        .device_bytes =
            platform_ == Platform::cpu ? available_memory() / own_ : client_.device_bytes(),
        .uses_host_memory = platform_ == Platform::cpu,
        .precision = settings_.precision,
        .steps_ahead = most_steps_in_flight};
  }

  std::unique_ptr<Buffer> upload(const Array& value) override {
    auto buffer = std::make_unique<ReplicatedBuffer>();
    buffer->type = type_of(value);
    InFlight copies(client_);
    for (int i = 0; i < own_; ++i) buffer->copies.push_back(copies.upload(value, i));
    copies.wait();
    return buffer;
  }

  std::shared_ptr<Program> compile(const graph::Graph& graph) override {
    const Module module = to_compile(graph, settings_.precision);
    return std::make_shared<XlaProgram>(graph, module, or_abandon(cluster_, [&] {
                                          return client_.compile(module.text, assignment_,
                                                                 settings_.flags);
                                        }));
  }

  std::vector<Array> run(Program& program, std::span<const Array> inputs,
                         std::span<Buffer* const> variables) override {
    return or_abandon(cluster_,
                      [&] { return start(static_cast<XlaProgram&>(program), inputs, variables); });
  }

  void wait() override {
    const std::scoped_lock lock(mutex_);
    or_abandon(cluster_, [&] { finish_all_but(0); });
  }

 private:
  std::vector<Array> start(const XlaProgram& compiled, std::span<const Array> inputs,
                           std::span<Buffer* const> variables) {
    const graph::Graph& interface = compiled.interface;
    const auto copies_of = [&](int parameter) -> std::vector<pjrt::DeviceBuffer>& {
      return static_cast<ReplicatedBuffer*>(variables[parameter - interface.inputs])->copies;
    };
    const std::scoped_lock lock(mutex_);
    auto step = std::make_unique<InFlight>(client_);
    std::vector<pjrt::DeviceBuffer> uploaded;
    std::vector<std::vector<PJRT_Buffer*>> arguments(own_);
    for (const int parameter : compiled.arguments) {
      for (int i = 0; i < own_; ++i) {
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
      for (int i = 0; i < own_; ++i) {
        copies_of(interface.updates[j].parameter)[i] = results[i][first_update + j];
      }
    }
    std::vector<Array> outputs(first_update);
    for (std::size_t j = 0; j < first_update; ++j) {
      outputs[j] = late_array(results[0][j], compiled.output_types[j], cluster_);
    }
    return outputs;
  }

  void finish_all_but(std::size_t latest) {
    while (in_flight_.size() > latest) {
      const std::unique_ptr<InFlight> oldest = std::move(in_flight_.front());
      in_flight_.pop_front();
      oldest->wait();
    }
  }

  const pjrt::Client& client_;
  int own_;
  std::vector<int> assignment_;
  Platform platform_;
  Settings settings_;
  std::shared_ptr<Cluster> cluster_;
  std::mutex mutex_;
  std::deque<std::unique_ptr<InFlight>> in_flight_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(Platform platform, int count, const StrategyOptions& options,
                                      const std::shared_ptr<Cluster>& cluster) {
  const Devices devices = open_devices(platform, count, options, cluster.get());
  return std::make_unique<DeviceBackend>(platform, devices,
                                         Settings(platform, options, devices.capability), cluster);
}

}  // namespace lockstep::backend::xla
