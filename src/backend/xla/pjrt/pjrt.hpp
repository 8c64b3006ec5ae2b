#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "backend/cluster.hpp"
#include "core/types.hpp"

struct PJRT_Api;
struct PJRT_Buffer;
struct PJRT_Client;
struct PJRT_Device;
struct PJRT_Event;
struct PJRT_Executable;
struct PJRT_LoadedExecutable;
struct PJRT_TopologyDescription;

// PJRT's C interface, as a class for each handle. Every failure is an Error.
namespace lockstep::backend::xla::pjrt {

/// Of a client or a topology. Each plugin has its own.
using Options =
    Named<std::variant<bool, std::int64_t, float, std::string, std::vector<std::int64_t>>>;

/// Loads a plugin, once for each path and for the life of the process.
const PJRT_Api& load(const std::filesystem::path& plugin);

/// Something that a device will finish.
class Event {
 public:
  Event(const PJRT_Api& api, PJRT_Event* event);
  void wait() const;

 private:
  const PJRT_Api* api_;
  std::shared_ptr<PJRT_Event> event_;
};

/// An array on one device. A copy is another handle to it.
class DeviceBuffer {
 public:
  DeviceBuffer() = default;
  DeviceBuffer(const PJRT_Api& api, PJRT_Buffer* buffer);

  /// Waits for the elements, and copies them to the host in row-major order.
  void download(std::span<std::byte> into, int rank) const;
  [[nodiscard]] PJRT_Buffer* handle() const { return buffer_.get(); }

 private:
  const PJRT_Api* api_ = nullptr;
  std::shared_ptr<PJRT_Buffer> buffer_;
};

/// What the compiler has made, apart from any device.
class Compiled {
 public:
  Compiled(const PJRT_Api& api, PJRT_Executable* executable);

  [[nodiscard]] std::int64_t bytes_per_device() const;

 private:
  const PJRT_Api* api_;
  std::shared_ptr<PJRT_Executable> executable_;
};

/// A compiled program on its devices.
class Executable {
 public:
  /// `devices` are those of the client that it is loaded on.
  Executable(const PJRT_Api& api, PJRT_LoadedExecutable* executable,
             std::span<PJRT_Device* const> devices);

  /// Starts a run and returns at once, with an event for each device added to `finished`.
  /// Arguments and results are by the client's own devices.
  std::vector<std::vector<DeviceBuffer>> start(
      const std::vector<std::vector<PJRT_Buffer*>>& arguments, std::size_t results,
      std::vector<Event>& finished) const;
  [[nodiscard]] Compiled compiled() const;

 private:
  const PJRT_Api* api_;
  std::shared_ptr<PJRT_LoadedExecutable> executable_;
  /// The client's devices, in the order in which a run takes them.
  std::vector<std::size_t> order_;
};

/// A plugin's devices. They are never closed: they may own threads that outlive `main`.
class Client {
 public:
  /// With a store, every process of the job must make one.
  Client(const PJRT_Api& api, const Options& options, Store* store = nullptr);

  /// The ids of this process's devices. Other calls count them from 0, in this order.
  [[nodiscard]] std::vector<int> own_ids() const;
  /// Those of all processes.
  [[nodiscard]] std::size_t devices_in_job() const;
  /// "NVIDIA H100", "TPU v5 lite".
  [[nodiscard]] std::string device_kind() const;
  /// 0 if the plugin does not say.
  [[nodiscard]] std::int64_t device_bytes() const;

  /// Starts a copy, and adds an event to `copied`. Until that is done, `value` must stay alive.
  DeviceBuffer upload(const Array& value, int device, std::vector<Event>& copied) const;
  /// `assignment` has each replica's device, by id. `flags` are XLA's own.
  [[nodiscard]] Executable compile(const std::string& stablehlo, const std::vector<int>& assignment,
                                   const Named<bool>& flags) const;

 private:
  const PJRT_Api& api_;
  PJRT_Client* client_ = nullptr;
  std::span<PJRT_Device* const> devices_;
};

/// Devices that need not be there, to compile for.
class Topology {
 public:
  Topology(const PJRT_Api& api, const std::string& name, const Options& options);

  [[nodiscard]] int devices() const { return static_cast<int>(device_ids_.size()); }
  /// For all the devices.
  [[nodiscard]] Compiled compile(const std::string& stablehlo, const Named<bool>& flags) const;

 private:
  const PJRT_Api& api_;
  std::shared_ptr<PJRT_TopologyDescription> topology_;
  std::vector<int> device_ids_;
};

}  // namespace lockstep::backend::xla::pjrt
