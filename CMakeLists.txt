cmake_minimum_required(VERSION 3.22)

# -O2 builds faster than CMake's -O3, and the hot loops are vectorised by hand.
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Flags of a Release build")
project(lockstep VERSION 0.2.0 LANGUAGES CXX)

option(LOCKSTEP_WERROR "Treat warnings in the library and the tool as errors" OFF)
option(LOCKSTEP_MPI "Build the strategy mpi" ON)
option(LOCKSTEP_XLA "Build the GPU and TPU strategies, if PJRT's header is found" ON)
option(LOCKSTEP_TOOL "Build the command-line tool, and the rules to install" ${PROJECT_IS_TOP_LEVEL})
option(LOCKSTEP_TESTS "Build the tests, examples and benchmarks" ${LOCKSTEP_TOOL})
option(LOCKSTEP_PYTHON "Build the Python package, if Python and nanobind are found" ${LOCKSTEP_TESTS})

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without this setting, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros ${CCACHE_PROGRAM})
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(src)
if(LOCKSTEP_TOOL OR LOCKSTEP_TESTS OR LOCKSTEP_PYTHON)
  add_subdirectory(cli)
endif()
if(LOCKSTEP_TOOL OR LOCKSTEP_TESTS)
  include(cmake/Packaging.cmake)
endif()
if(LOCKSTEP_PYTHON)
  add_subdirectory(python)
endif()
if(LOCKSTEP_TESTS)
  enable_testing()
  add_subdirectory(examples)
  add_subdirectory(tests)
endif()
