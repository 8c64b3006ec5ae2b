add_library(lockstep SHARED)
add_library(lockstep::lockstep ALIAS lockstep)
target_include_directories(lockstep PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_compile_features(lockstep PUBLIC cxx_std_20)
# Releases keep programs compiling, and do not keep the binary interface: each has its own SONAME.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
set_target_properties(lockstep PROPERTIES VERSION ${PROJECT_VERSION}
  SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR} LINK_DEPENDS ${exports})
target_link_options(lockstep PRIVATE LINKER:--version-script=${exports})

# A folder uses only those above it.
lockstep_folder(core)
lockstep_folder(html)
lockstep_folder(io nlohmann_json::nlohmann_json protobuf::libprotobuf-lite PkgConfig::isal
  PkgConfig::utf8proc ZLIB::ZLIB CURL::libcurl OpenSSL::Crypto)
lockstep_protobuf(io example)
lockstep_protobuf(io event)
lockstep_folder(data JPEG::JPEG PNG::PNG GIF::GIF TIFF::TIFF PkgConfig::codecs PkgConfig::highway
  nlohmann_json::nlohmann_json Threads::Threads)
lockstep_folder(graph)
lockstep_folder(backend lockstep_dnnl PkgConfig::highway OpenMP::OpenMP_CXX ${CMAKE_DL_LIBS})
# A switch that lacks an op does not compile, with or without a default.
target_compile_options(lockstep_graph PRIVATE -Werror=switch -Werror=switch-enum)
target_compile_options(lockstep_backend PRIVATE -Werror=switch -Werror=switch-enum)
# Every processor with SSSE3 that is still worth training on has SSE4 too.
target_compile_definitions(lockstep_backend PRIVATE HWY_DISABLED_TARGETS=HWY_SSSE3)
set_property(SOURCE backend/mpi/mpi.cpp APPEND PROPERTY COMPILE_DEFINITIONS
  LOCKSTEP_MPI=$<BOOL:${LOCKSTEP_MPI}>)
if(MPI_CXX_FOUND)
  list(GET MPI_CXX_LIBRARIES 0 mpi_library)
  set_property(SOURCE backend/mpi/library.cpp APPEND PROPERTY COMPILE_DEFINITIONS
    LOCKSTEP_MPI_LIBRARY="${mpi_library}")
endif()
file(GLOB pjrt_sources backend/xla/pjrt/*.cpp)
if(LOCKSTEP_HAS_XLA)
  target_link_libraries(lockstep_backend PRIVATE protobuf::libprotobuf-lite)
  lockstep_protobuf(backend xla/compile_options)
  # PJRT's argument structs are filled by name, and their other members are meant to be zero.
  set_property(SOURCE ${pjrt_sources} APPEND PROPERTY COMPILE_OPTIONS
    -isystem${PJRT_INCLUDE_DIR} -Wno-missing-field-initializers)
  set_property(SOURCE backend/xla/unavailable.cpp PROPERTY HEADER_FILE_ONLY ON)
else()
  set_property(SOURCE ${pjrt_sources} PROPERTY HEADER_FILE_ONLY ON)
endif()
lockstep_folder(strategy)
lockstep_folder(onnx protobuf::libprotobuf-lite)
lockstep_protobuf(onnx onnx ${ONNX_SCHEMA_DIR})
target_compile_options(lockstep_onnx PRIVATE -Werror=switch)
lockstep_folder(nn)
lockstep_folder(train nlohmann_json::nlohmann_json)
lockstep_folder(models nlohmann_json::nlohmann_json)
lockstep_folder(retrieval)
lockstep_folder(tune nlohmann_json::nlohmann_json Threads::Threads)
lockstep_folder(recipes nlohmann_json::nlohmann_json)
