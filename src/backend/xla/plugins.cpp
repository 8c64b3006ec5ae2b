#include "backend/xla/plugins.hpp"

#include <dlfcn.h>
#include <glob.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <memory>
#include <vector>

#include "backend/xla/cuda.hpp"
#include "core/fail.hpp"
#include "core/hook.hpp"
#include "core/host.hpp"

namespace lockstep::backend::xla {
namespace {

namespace fs = std::filesystem;

struct Source {
  /// What `scripts/setup --xla` calls it.
  const char* name;
  const char* variable;
  const char* pip_package;
  /// From a folder of Python packages.
  const char* pattern;
};

const Source& source_of(Platform platform) {
  static constexpr std::array<Source, 3> sources = {{
      {"cpu", "LOCKSTEP_CPU_PLUGIN", "xla-cpu-pjrt", "xla_plugins/xla_cpu_pjrt/xla_cpu_pjrt.so"},
      {"cuda", "LOCKSTEP_GPU_PLUGIN", "'jax-cuda12-plugin[with-cuda]'",
       "jax_plugins/xla_cuda*/xla_cuda_plugin.so"},
      {"tpu", "LOCKSTEP_TPU_PLUGIN", "libtpu", "libtpu/libtpu.so"},
  }};
  return sources[static_cast<std::size_t>(platform)];
}

std::string from_environment(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

std::vector<fs::path> matching(const fs::path& folder, std::string_view pattern) {
  std::string whole;
  for (const char c : folder.string()) {
    if (std::string_view("*?[\\").find(c) != std::string_view::npos) whole += '\\';
    whole += c;
  }
  glob_t found{};
  glob(whole.append("/").append(pattern).c_str(), 0, nullptr, &found);
  std::vector<fs::path> paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

/// In a checkout, this library lies in build/lib.
fs::path fetched_folder(const Source& source) {
  Dl_info library{};
  dladdr(reinterpret_cast<const void*>(&find_plugin), &library);
  return fs::path(library.dli_fname).parent_path() / "../../.cache/xla" / source.name;
}

/// Python is asked, since only it knows of virtual environments, conda and pyenv.
std::vector<fs::path> python_folders() {
  if (const auto host = Hook<FindHostFiles>::instance().get()) return (*host)().packages;
  static const std::vector<fs::path> folders = [] {
    std::vector<fs::path> found;
    const std::unique_ptr<std::FILE, int (*)(std::FILE*)> python(
        popen("python3 -c 'import sys; print(*sys.path, sep=chr(10))' 2>/dev/null", "r"), pclose);
    std::array<char, 4096> line{};
    while (python && std::fgets(line.data(), line.size(), python.get()) != nullptr) {
      const std::string_view text = line.data();
      if (text.starts_with('/')) found.emplace_back(text.substr(0, text.find('\n')));
    }
    return found;
  }();
  return folders;
}

std::string first_word_of(const fs::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

bool has_tpu_chips() {
  constexpr std::string_view google = "0x1ae0";
  // From v2 and v3 to v8. Google's virtual network cards have the same vendor.
  constexpr std::array chips = {"0x0027", "0x0056", "0x005e", "0x0062", "0x0063",
                                "0x006f", "0x0076", "0x007c", "0x0083"};
  return std::ranges::any_of(matching("/sys/bus/pci/devices", "*"), [&](const fs::path& device) {
    return first_word_of(device / "vendor") == google &&
           std::ranges::count(chips, first_word_of(device / "device")) > 0;
  });
}

}  // namespace

std::optional<fs::path> find_plugin(Platform platform) {
  const Source& source = source_of(platform);
  std::string named = from_environment(source.variable);
  if (named.empty() && platform == Platform::tpu) named = from_environment("TPU_LIBRARY_PATH");
  if (!named.empty()) return fs::absolute(named);
  const fs::path fetched = fetched_folder(source);
  std::vector<fs::path> found = matching(fetched, source.pattern);
  for (const fs::path& folder : found.empty() ? python_folders() : std::vector<fs::path>()) {
    if (found.empty()) found = matching(folder, source.pattern);
  }
  // Last, since it lacks the libraries that running needs.
  if (found.empty()) found = matching(fetched.string() + "-compiler", source.pattern);
  if (found.empty()) return std::nullopt;
  return fs::weakly_canonical(found.back());
}

fs::path require_plugin(Platform platform) {
  const Source& source = source_of(platform);
  const std::optional<fs::path> plugin = find_plugin(platform);
  if (std::error_code ignored; plugin && fs::exists(*plugin, ignored)) return *plugin;
  fail(ErrorKind::unavailable, "XLA's {} plugin is not {}.", source.name,
       plugin ? "at " + plugin->string() : "installed",
       Hint("Run pip install {}, or set {} to its file.", source.pip_package, source.variable));
}

const char* pip_package(Platform platform) { return source_of(platform).pip_package; }

bool has_hardware(Platform platform) {
  return platform == Platform::gpu ? cuda::has_gpu() : platform == Platform::cpu || has_tpu_chips();
}

void prepare_to_load(Platform platform, const fs::path& plugin) {
  if (platform == Platform::gpu) cuda::preload_libraries(plugin);
  if (platform != Platform::tpu || has_tpu_chips()) return;
  // Away from a TPU, libtpu would ask a cloud's metadata address about the machine, and wait.
  setenv("TPU_SKIP_MDS_QUERY", "1", 1);
  // These answer in that address's place. A compiler alone needs no lock on the chips, and no logs.
  setenv("TPU_ACCELERATOR_TYPE", "v5litepod-1", 0);
  setenv("TPU_WORKER_HOSTNAMES", "localhost", 0);
  setenv("TPU_WORKER_ID", "0", 0);
  setenv("ALLOW_MULTIPLE_LIBTPU_LOAD", "1", 0);
  setenv("TPU_LOG_DIR", "disabled", 0);
}

bool is_in_pod_slice() {
  const auto names_several = [](const char* variable) {
    const std::string bounds = from_environment(variable);
    return !bounds.empty() && bounds != "1,1,1";
  };
  const std::string hosts = from_environment("TPU_WORKER_HOSTNAMES") +
                            from_environment("TPU_PROCESS_ADDRESSES") +
                            first_word_of(from_environment("TPU_PROCESS_ADDRESSES_PATH"));
  return hosts.find(',') != std::string::npos || names_several("TPU_HOST_BOUNDS") ||
         names_several("TPU_PROCESS_BOUNDS");
}

}  // namespace lockstep::backend::xla
