// Answers what Lockstep asks of NVIDIA's driver, cuBLAS and cuDNN. STAND_IN_GPUS, _CAPABILITY,
// _DRIVER, _CUBLAS, _CUDNN, _CUDNN_CUDA and _MACHINE change the answers.
#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

int setting(const std::string& name, int usual) {
  const char* value = std::getenv(("STAND_IN_" + name).c_str());
  return value != nullptr ? std::atoi(value) : usual;
}

int answer(int* place, int value) {
  *place = value;
  return 0;
}

}  // namespace

extern "C" {

int cuInit(unsigned /*flags*/) { return setting("GPUS", 4) == 0 ? 100 : 0; }
int cuDriverGetVersion(int* version) { return answer(version, setting("DRIVER", 12080)); }
int cuDeviceGetCount(int* count) { return answer(count, setting("GPUS", 4)); }
int cuDeviceGet(int* device, int number) { return answer(device, number); }

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Card %d", setting("CAPABILITY", 90));
  return 0;
}

int cuDeviceGetUuid_v2(char* uuid, int device) {
  std::snprintf(uuid, 16, "%d/%d", setting("MACHINE", 0), device);
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  const int capability = setting("CAPABILITY", 90);
  return answer(value, attribute == 75 ? capability / 10 : capability % 10);
}

int cublasGetProperty(int property, int* value) {
  const int version = setting("CUBLAS", 120901);
  return answer(value, (property == 0   ? version / 10000
                        : property == 1 ? version / 100
                                        : version) %
                           100);
}

std::size_t cudnnGetVersion() { return setting("CUDNN", 91002); }
std::size_t cudnnGetCudartVersion() { return setting("CUDNN_CUDA", 12090); }
}
