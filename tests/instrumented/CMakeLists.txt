# A project of its own for scripts/checks/fuzz and threads. It compiles just the sources that they
# need, with the sanitizers that CMAKE_CXX_FLAGS names.
cmake_minimum_required(VERSION 3.22)
project(lockstep_instrumented LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
get_filename_component(root ../.. ABSOLUTE)
find_package(fmt REQUIRED)
find_package(GTest REQUIRED)
find_package(Protobuf REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libraries REQUIRED IMPORTED_TARGET libisal libutf8proc zlib)

file(GLOB pipeline_sources CONFIGURE_DEPENDS ${root}/src/core/*.cpp ${root}/src/data/*.cpp)
add_library(pipeline STATIC ${pipeline_sources}
  ${root}/src/data/sources/from_function.cpp ${root}/src/data/sources/in_memory.cpp)
target_include_directories(pipeline PUBLIC ${root}/include ${root}/src ${root}/tests)
target_link_libraries(pipeline PUBLIC fmt::fmt)

add_executable(pipeline_tests ${root}/tests/support/testing.cpp
  ${root}/tests/data/dataset_test.cpp ${root}/tests/data/stages_test.cpp)
target_compile_options(pipeline_tests PRIVATE -O0)
target_link_libraries(pipeline_tests PRIVATE pipeline GTest::gtest_main)

add_executable(pool_tests ${root}/tests/backend/parallel_test.cpp
  ${root}/src/backend/cpu/thread_pool.cpp)
target_include_directories(pool_tests PRIVATE ${root}/src)
target_link_libraries(pool_tests PRIVATE GTest::gtest_main)

find_package(nlohmann_json REQUIRED)
pkg_check_modules(codecs REQUIRED IMPORTED_TARGET libjpeg libpng libtiff-4 libwebpdemux libwebp
  libexif stb)
file(GLOB reader_sources CONFIGURE_DEPENDS ${root}/src/io/*.cpp ${root}/src/data/sources/*.cpp
  ${root}/src/data/image/*.cpp)
list(FILTER reader_sources EXCLUDE REGEX
  "/(digest|events|http|hub|from_function|in_memory|affine|augment|color|convert|resize)\\.cpp$")
protobuf_generate_cpp(wire_source wire_header ${root}/src/io/example.proto)
add_library(readers STATIC ${reader_sources} ${wire_source})
target_include_directories(readers PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(readers PUBLIC pipeline protobuf::libprotobuf-lite PkgConfig::libraries
  PkgConfig::codecs gif nlohmann_json::nlohmann_json)

foreach(reader csv idx jpeg safetensors tfrecord)
  add_executable(fuzz_${reader} ${root}/tests/fuzz/${reader}.cpp)
  target_link_libraries(fuzz_${reader} PRIVATE readers -fsanitize=fuzzer)
endforeach()
