#include "backend/xla/cuda.hpp"

#include <dlfcn.h>

#include <array>
#include <cstdio>

#include "core/fail.hpp"

namespace lockstep::backend::xla::cuda {
namespace {

namespace fs = std::filesystem;

constexpr const char* driver_name = "libcuda.so.1";
constexpr int no_device = 100;

/// One of NVIDIA's libraries, which stays loaded.
class Library {
 public:
  explicit Library(const std::string& name)
      : name_(name), handle_(dlopen(name.c_str(), RTLD_LAZY | RTLD_LOCAL)) {}

  [[nodiscard]] bool exists() const { return handle_ != nullptr; }

  template <class Result = int, class... Arguments>
  Result call(const char* function, Arguments... arguments) const {
    void* address = dlsym(handle_, function);
    if (address == nullptr) {
      fail(ErrorKind::unavailable, "{} has no {}.", name_, function, Hint("Install a newer one."));
    }
    return reinterpret_cast<Result (*)(Arguments...)>(address)(arguments...);
  }

 private:
  std::string name_;
  void* handle_;
};

/// JAX's plugins lie in a folder such as xla_cuda12. For any other it is 0, and nothing is assumed.
int cuda_major_of(const fs::path& plugin) {
  int major = 0;
  return std::sscanf(plugin.parent_path().filename().c_str(), "xla_cuda%2d", &major) == 1 ? major
                                                                                          : 0;
}

Hint reinstall(int major) {
  return Hint(
      "Run pip install --upgrade 'jax-cuda{}-plugin[with-cuda]', and take other copies of CUDA's "
      "libraries out of LD_LIBRARY_PATH.",
      major);
}

Library require(const std::string& file, std::string_view title, int major) {
  const Library library(file);
  if (library.exists()) return library;
  fail(ErrorKind::unavailable, "XLA's plugin for CUDA {} needs {}: {}.", major, title, dlerror(),
       reinstall(major));
}

/// As 120901 for 12.9.1, which is how cuDNN numbers its own.
int cublas_version(int major) {
  const Library cublas = require(fmt::format("libcublas.so.{}", major), "cuBLAS", major);
  int version = 0;
  for (const int property : {0, 1, 2}) {
    int part = 0;
    cublas.call("cublasGetProperty", property, &part);
    version = 100 * version + part;
  }
  return version;
}

std::string dotted(int version) {
  return fmt::format("{}.{}.{}", version / 10000, version / 100 % 100, version % 100);
}

void check_driver(int major) {
  int newest = 0;
  Library(driver_name).call("cuDriverGetVersion", &newest);
  if (newest / 1000 >= major) return;
  fail(ErrorKind::unavailable, "NVIDIA's driver serves CUDA {}, and XLA's plugin is for CUDA {}.",
       newest / 1000, major,
       Hint("Update the driver, or install the plugin for the older CUDA in this one's place."));
}

/// CUDA 13 and cuDNN 9.11 dropped every card before Turing.
void check_age(const Card& card, int major, int cudnn) {
  if (card.capability >= 75 || (major < 13 && cudnn < 91100)) return;
  fail(ErrorKind::unavailable, "{} has no kernels for the {}, or any GPU as old as a P100 or V100.",
       major < 13 ? "cuDNN " + dotted(cudnn) : fmt::format("CUDA {}", major), card.name,
       Hint("Use a T4 or newer, or jax-cuda12-plugin with pip install 'nvidia-cudnn-cu12<9.11'."));
}

}  // namespace

bool has_gpu() {
  const Library driver(driver_name);
  const int status = driver.exists() ? driver.call("cuInit", 0U) : -1;
  if (status == 0 || status == no_device) return status == 0;
  // The second is how WSL shows a GPU.
  std::error_code ignored;
  return fs::exists("/dev/nvidiactl", ignored) || fs::exists("/dev/dxg", ignored);
}

std::vector<Card> cards() {
  const Hint see_driver("See whether nvidia-smi works here. A container needs --gpus.");
  const Library driver(driver_name);
  if (!driver.exists())
    fail(ErrorKind::unavailable, "NVIDIA's driver cannot be loaded: {}.", dlerror(), see_driver);
  const auto ask = [&](const char* function, auto... arguments) {
    if (const int status = driver.call(function, arguments...); status != 0) {
      fail(ErrorKind::unavailable, "NVIDIA's driver failed in {}, with CUDA's error {}.", function,
           status, see_driver);
    }
  };
  constexpr int capability_major = 75;
  constexpr int capability_minor = 76;
  int count = 0;
  ask("cuInit", 0U);
  ask("cuDeviceGetCount", &count);
  std::vector<Card> all;
  for (int number = 0; number < count; ++number) {
    int device = 0;
    int major = 0;
    int minor = 0;
    std::array<char, 256> name{};
    std::string uuid(16, 0);
    ask("cuDeviceGet", &device, number);
    ask("cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
    ask("cuDeviceGetUuid_v2", uuid.data(), device);
    ask("cuDeviceGetAttribute", &major, capability_major, device);
    ask("cuDeviceGetAttribute", &minor, capability_minor, device);
    all.push_back({name.data(), uuid, 10 * major + minor});
  }
  return all;
}

// The plugin opens these by name, and its own search path misses some of pip's folders. One that is
// missing here may be among the system's.
void preload_libraries(const fs::path& plugin) {
  const int major = cuda_major_of(plugin);
  struct File {
    const char* package;
    const char* name;
    int version;
  };
  const std::array<File, 12> files = {{{"cuda_runtime", "cudart", major},
                                       {"nvjitlink", "nvJitLink", major},
                                       {"cuda_nvrtc", "nvrtc", major},
                                       {"cublas", "cublasLt", major},
                                       {"cublas", "cublas", major},
                                       {"cuda_cupti", "cupti", major},
                                       {"cusparse", "cusparse", 12},
                                       {"cusolver", "cusolver", major - 1},
                                       {"cufft", "cufft", major - 1},
                                       {"nccl", "nccl", 2},
                                       {"nvshmem", "nvshmem_host", 3},
                                       {"cudnn", "cudnn", 9}}};
  const fs::path nvidia = plugin.parent_path() / "../../nvidia";
  for (const auto& [package, name, version] : files) {
    // Since CUDA 13, most share one folder.
    for (const std::string& folder : {fmt::format("cu{}", major), std::string(package)}) {
      if (Library(nvidia / folder / fmt::format("lib/lib{}.so.{}", name, version)).exists()) break;
    }
  }
}

void check_versions(const fs::path& plugin, const std::vector<Card>& cards) {
  const int major = cuda_major_of(plugin);
  if (major == 0) return;
  check_driver(major);
  require(fmt::format("libcudart.so.{}", major), "CUDA's runtime", major);
  const int cublas = cublas_version(major);
  if (cublas < 120100) {
    fail(ErrorKind::unavailable, "cuBLAS {} is too old for XLA, which needs 12.1.", dotted(cublas),
         reinstall(major));
  }
  // The wheels for CUDA 12 and 13 put this one in the same place, so the last installed wins.
  const Library library = require("libcudnn.so.9", "cuDNN 9", major);
  const auto cudnn = static_cast<int>(library.call<std::size_t>("cudnnGetVersion"));
  const auto made_for = static_cast<int>(library.call<std::size_t>("cudnnGetCudartVersion") / 1000);
  if (made_for != major) {
    fail(ErrorKind::unavailable, "this cuDNN is for CUDA {}, and XLA's plugin for CUDA {}.",
         made_for, major,
         Hint("Run pip install --force-reinstall nvidia-cudnn-cu{}, or use an environment with one "
              "CUDA.",
              major));
  }
  // Both faults are in NVIDIA's release notes.
  if (cudnn == 91000) {
    fail(ErrorKind::unavailable, "cuDNN 9.10.0 misreads programs that were built for another.",
         reinstall(major));
  }
  if (cudnn < 91000 && cublas >= 120900 && cards.size() > 1) {
    fail(ErrorKind::unavailable, "cuDNN {} with cuBLAS {} gives wrong products on several GPUs.",
         dotted(cudnn), dotted(cublas), reinstall(major));
  }
  for (const Card& card : cards) check_age(card, major, cudnn);
}

}  // namespace lockstep::backend::xla::cuda
