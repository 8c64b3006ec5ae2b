# Every library comes from the system's packages; scripts/setup installs them.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(ZLIB REQUIRED)
find_package(JPEG REQUIRED)
find_package(PNG REQUIRED)
find_package(GIF 5.1 REQUIRED)
find_package(TIFF REQUIRED)
find_package(CURL REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Protobuf REQUIRED)
pkg_check_modules(highway REQUIRED IMPORTED_TARGET libhwy)
pkg_check_modules(isal REQUIRED IMPORTED_TARGET libisal)
pkg_check_modules(utf8proc REQUIRED IMPORTED_TARGET libutf8proc)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libwebpdemux libwebp libexif stb)

# Debian's dnnl-config.cmake asks for the OpenCL headers, which the CPU engine does not need.
find_path(DNNL_INCLUDE_DIR oneapi/dnnl/dnnl.hpp REQUIRED)
find_library(DNNL_LIBRARY dnnl REQUIRED)
add_library(lockstep_dnnl INTERFACE IMPORTED)
target_include_directories(lockstep_dnnl INTERFACE ${DNNL_INCLUDE_DIR})
target_link_libraries(lockstep_dnnl INTERFACE ${DNNL_LIBRARY})

# Of ONNX's package, only the schema is used.
find_path(ONNX_SCHEMA_DIR onnx.proto PATH_SUFFIXES onnx REQUIRED)

# MPI is opened at run time. One that is found here is tried if the loader finds none.
if(LOCKSTEP_MPI AND NOT SKBUILD)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI QUIET COMPONENTS CXX)
endif()

# The one exception: PJRT's C header comes with XLA's CPU plugin, which scripts/setup fetches.
set(LOCKSTEP_HAS_XLA OFF)
if(LOCKSTEP_XLA)
  find_path(PJRT_INCLUDE_DIR pjrt_c_api.h
    HINTS ${PROJECT_SOURCE_DIR}/.cache/xla/cpu/xla_plugins/xla_cpu_pjrt/include
    PATHS $ENV{XDG_CACHE_HOME}/lockstep/include $ENV{HOME}/.cache/lockstep/include)
  if(EXISTS ${PJRT_INCLUDE_DIR}/pjrt_c_api.h)
    set(LOCKSTEP_HAS_XLA ON)
  else()
    message(WARNING "Building without XLA, so with no GPU or TPU: scripts/setup --xla cpu gets it.")
  endif()
endif()
