#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "core/types.hpp"

struct PJRT_Api;
struct PJRT_Buffer;
struct PJRT_Client;
struct PJRT_Device;
struct PJRT_Event;
struct PJRT_LoadedExecutable;
struct PJRT_TopologyDescription;

// PJRT's C interface, as a class for each handle. Every failure is an Error.
namespace lockstep::backend::xla::pjrt {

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

/// A compiled program on its devices.
class Executable {
 public:
  Executable(const PJRT_Api& api, PJRT_LoadedExecutable* executable);

  /// Starts a run and returns at once, with an event for each replica added to `finished`.
  /// Arguments and results are by replica.
  std::vector<std::vector<DeviceBuffer>> start(
      const std::vector<std::vector<PJRT_Buffer*>>& arguments, std::size_t results,
      std::vector<Event>& finished) const;
  [[nodiscard]] std::int64_t bytes_per_device() const;

 private:
  const PJRT_Api* api_;
  std::shared_ptr<PJRT_LoadedExecutable> executable_;
};

/// A plugin's devices. It is never destroyed: it may own threads that outlive `main`.
class Client {
 public:
  /// The plugin's one client. `options` count only for the call that makes it.
  static Client& of(const std::filesystem::path& plugin, const Named<std::int64_t>& options);

  [[nodiscard]] int devices() const { return static_cast<int>(devices_.size()); }
  /// Whether there are further devices that only other hosts can reach.
  [[nodiscard]] bool spans_hosts() const;
  /// "NVIDIA H100", "TPU v5 lite".
  [[nodiscard]] std::string device_kind() const;
  /// The major version of a CUDA device's compute capability; 0 for any other device.
  [[nodiscard]] int compute_capability() const;
  /// 0 if the plugin does not say.
  [[nodiscard]] std::int64_t device_bytes() const;

  /// Starts a copy, and adds an event to `copied`. Until that is done, `value` must stay alive.
  DeviceBuffer upload(const Array& value, int device, std::vector<Event>& copied) const;
  /// For the first `replicas` devices. `flags` are XLA's own.
  [[nodiscard]] Executable compile(const std::string& stablehlo, int replicas,
                                   const Named<bool>& flags) const;

 private:
  Client(const PJRT_Api& api, const Named<std::int64_t>& options);

  const PJRT_Api& api_;
  PJRT_Client* client_ = nullptr;
  std::span<PJRT_Device* const> devices_;
};

/// Devices that need not be there, to compile for.
class Topology {
 public:
  Topology(const PJRT_Api& api, const std::string& name,
           const Named<std::vector<std::int64_t>>& options);

  [[nodiscard]] int devices() const { return static_cast<int>(device_ids_.size()); }
  /// Compiles a program for all the devices, and returns the memory that it needs on each.
  [[nodiscard]] std::int64_t compile(const std::string& stablehlo) const;

 private:
  const PJRT_Api& api_;
  std::shared_ptr<PJRT_TopologyDescription> topology_;
  std::vector<int> device_ids_;
};

}  // namespace lockstep::backend::xla::pjrt
