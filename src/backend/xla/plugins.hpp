#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

// What this machine has for each kind of device. Nothing here loads a plugin.
namespace lockstep::backend::xla {

enum class Platform : std::uint8_t { cpu, gpu, tpu };

/// The plugin that the environment names, or else the one that scripts/setup fetched, or else one
/// that pip has installed: for the running interpreter, or else for the `python3` on the PATH.
std::optional<std::filesystem::path> find_plugin(Platform platform);
/// The same, but where there is none the error says how to get it.
std::filesystem::path require_plugin(Platform platform);

/// What to give `pip install` for the plugin.
const char* pip_package(Platform platform);

/// Whether the system shows such a device.
bool has_hardware(Platform platform);

/// Sets up the process for a plugin that is about to be loaded.
void prepare_to_load(Platform platform, const std::filesystem::path& plugin);

/// Whether the environment says that this machine is one host among several of a TPU slice.
bool is_in_pod_slice();

}  // namespace lockstep::backend::xla
