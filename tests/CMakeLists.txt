find_package(GTest REQUIRED)
include(GoogleTest)

# Tests may reach into src/, so they link the library's objects, and not the library, which hides
# those symbols. They are not optimised: compiling them is what takes the time.
get_property(library_objects GLOBAL PROPERTY LOCKSTEP_FOLDERS)
add_library(lockstep_test_options INTERFACE)
target_include_directories(lockstep_test_options INTERFACE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src .)
target_compile_options(lockstep_test_options INTERFACE -O0 -fvisibility=hidden)
target_compile_definitions(lockstep_test_options INTERFACE
  LOCKSTEP_HAS_XLA=$<BOOL:${LOCKSTEP_HAS_XLA}>)
target_link_libraries(lockstep_test_options INTERFACE fmt::fmt GTest::gtest)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(lockstep_test_support STATIC ${support_sources})
target_link_libraries(lockstep_test_support PUBLIC lockstep_test_options)
target_precompile_headers(lockstep_test_support PRIVATE ${LOCKSTEP_COMMON_HEADERS} <gtest/gtest.h>)

# Makes tests/FOLDER into the program FOLDER_tests. Further arguments are libraries that it needs.
function(lockstep_tests folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE
    lockstep_test_support ${library_objects} GTest::gtest_main ${ARGN})
  target_precompile_headers(${folder}_tests REUSE_FROM lockstep_test_support)
  gtest_discover_tests(${folder}_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
    PROPERTIES TIMEOUT 300)
endfunction()

lockstep_tests(core)

lockstep_tests(io ZLIB::ZLIB)
lockstep_tests(data ZLIB::ZLIB)

lockstep_tests(graph)
lockstep_tests(backend)
lockstep_tests(conformance)

lockstep_tests(strategy)
lockstep_tests(nn)
target_compile_definitions(nn_tests PRIVATE LOCKSTEP_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
lockstep_tests(train)
target_compile_definitions(train_tests PRIVATE
  LOCKSTEP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
lockstep_tests(models)
lockstep_tests(retrieval)
lockstep_tests(tune)
lockstep_tests(recipes)
lockstep_tests(replicas)

lockstep_tests(cluster)
# The ranks that those tests start.
add_executable(cluster_job jobs/cluster_job.cpp)
target_link_libraries(cluster_job PRIVATE lockstep_test_support ${library_objects})
add_dependencies(cluster_tests cluster_job conformance_tests replicas_tests lockstep_cli
  example_custom_loop)
target_compile_definitions(cluster_tests PRIVATE LOCKSTEP_HAS_MPI=$<BOOL:${MPI_CXX_FOUND}>
  LOCKSTEP_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" LOCKSTEP_TESTS="${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(cluster_tests PRIVATE LOCKSTEP_LIB="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
if(LOCKSTEP_HAS_XLA)
  add_library(cuda_stand_in MODULE jobs/cuda_stand_in.cpp)
  add_library(gpu_stand_in MODULE jobs/gpu_stand_in.cpp)
  target_include_directories(gpu_stand_in SYSTEM PRIVATE ${PJRT_INCLUDE_DIR})
  target_link_libraries(gpu_stand_in PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
  add_dependencies(cluster_tests cuda_stand_in gpu_stand_in)

  # For scripts/checks/h100.
  add_executable(gpu_compiler EXCLUDE_FROM_ALL jobs/gpu_compiler.cpp)
  target_link_libraries(gpu_compiler PRIVATE lockstep_test_options ${library_objects})
endif()

add_executable(grapheme_job EXCLUDE_FROM_ALL jobs/grapheme_job.cpp)
target_link_libraries(grapheme_job PRIVATE lockstep_test_support ${library_objects})

# For bench/scaling.py. The linker puts a function of its own in the place of `run_in_pool`.
set(run_in_pool _ZN8lockstep7backend3cpu11run_in_poolEilPKvPFvS3_ilE)
add_executable(rehearsal jobs/rehearsal.cpp)
target_link_libraries(rehearsal PRIVATE lockstep_test_options ${library_objects})
target_compile_definitions(rehearsal PRIVATE LOCKSTEP_STAND_IN="__wrap_${run_in_pool}")
target_link_options(rehearsal PRIVATE LINKER:--wrap=${run_in_pool})

# Preloaded by scripts/checks/cores.
add_library(many_cores MODULE EXCLUDE_FROM_ALL jobs/many_cores.cpp)

# The fuzzers are linked by scripts/checks/fuzz. Compiling them here keeps them in step.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_library(fuzz_targets OBJECT ${fuzz_sources})
target_link_libraries(fuzz_targets PRIVATE lockstep_test_options)

# The C++ in the docs is compiled, and not run.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/docs/*.md)
add_custom_command(OUTPUT snippets.cpp DEPENDS docs/snippets.cmake ${pages} VERBATIM
  COMMAND ${CMAKE_COMMAND} "-DPAGES=${pages}" -DOUT=snippets.cpp
    -P ${CMAKE_CURRENT_SOURCE_DIR}/docs/snippets.cmake)
add_library(doc_snippets OBJECT ${CMAKE_CURRENT_BINARY_DIR}/snippets.cpp)
target_link_libraries(doc_snippets PRIVATE lockstep_test_options)
# A page's main() is in a namespace here, where it would have to return.
target_compile_options(doc_snippets PRIVATE -Wno-return-type)

lockstep_tests(xla ${CMAKE_DL_LIBS})
add_dependencies(xla_tests lockstep_cli)
target_compile_definitions(xla_tests PRIVATE LOCKSTEP_BIN="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
  LOCKSTEP_SPY="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libspy_plugin.so")
if(LOCKSTEP_HAS_XLA)
  add_library(spy_plugin MODULE jobs/spy_plugin.cpp)
  target_include_directories(spy_plugin SYSTEM PRIVATE ${PJRT_INCLUDE_DIR})
  target_link_libraries(spy_plugin PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(xla_tests spy_plugin)
endif()

# Lockstep's side of the comparisons with peers, which scripts/acceptance builds.
file(GLOB peer_sources CONFIGURE_DEPENDS peers/*.cpp)
foreach(source ${peer_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} EXCLUDE_FROM_ALL ${source})
  target_link_libraries(${name} PRIVATE lockstep)
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/cli)
endforeach()

lockstep_tests(api)
target_compile_definitions(api_tests PRIVATE LOCKSTEP_ROOT="${PROJECT_SOURCE_DIR}"
  LOCKSTEP_PROGRAM="$<TARGET_FILE:lockstep_cli>" LOCKSTEP_LIBRARY="$<TARGET_FILE:lockstep>")
add_dependencies(api_tests lockstep_cli)

lockstep_tests(cli ZLIB::ZLIB)
target_compile_definitions(cli_tests PRIVATE LOCKSTEP_PROGRAM="$<TARGET_FILE:lockstep_cli>"
  LOCKSTEP_KILLER="$<TARGET_FILE:killer>" LOCKSTEP_EXAMPLES="${PROJECT_SOURCE_DIR}/examples"
  LOCKSTEP_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures"
  LOCKSTEP_IRIS_SCAN="$<TARGET_FILE:example_iris_scan>"
  LOCKSTEP_RECIPE="$<TARGET_FILE:example_recipe>"
  LOCKSTEP_TPU_STAND_IN="${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libtpu_stand_in.so")
add_library(killer MODULE jobs/killer.cpp)
target_link_libraries(killer PRIVATE ${CMAKE_DL_LIBS})
add_dependencies(cli_tests lockstep_cli killer example_iris_scan example_recipe)
if(LOCKSTEP_HAS_XLA)
  add_library(tpu_stand_in MODULE jobs/tpu_stand_in.cpp)
  target_include_directories(tpu_stand_in SYSTEM PRIVATE ${PJRT_INCLUDE_DIR})
  target_link_libraries(tpu_stand_in PRIVATE ${CMAKE_DL_LIBS})
  add_dependencies(cli_tests tpu_stand_in)
endif()

# tests/python/test_models.py is the test Python.Models, and so on.
if(TARGET lockstep_python)
  set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python)
  if(NOT LOCKSTEP_MPI)
    list(APPEND environment LOCKSTEP_TEST_NO_MPI=1)
  endif()
  if(NOT LOCKSTEP_HAS_XLA)
    list(APPEND environment LOCKSTEP_TEST_NO_XLA=1)
  endif()
  set(seconds 600)
  if(CMAKE_CXX_FLAGS MATCHES "-fsanitize=address" AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
    # The interpreter is not instrumented, and frees little at its end. The sanitizer has to come
    # first, and needs to find the library that throws.
    execute_process(COMMAND ${CMAKE_CXX_COMPILER} -print-file-name=libasan.so
      OUTPUT_VARIABLE sanitizer OUTPUT_STRIP_TRAILING_WHITESPACE)
    list(APPEND environment LD_PRELOAD=${sanitizer}:libstdc++.so.6 ASAN_OPTIONS=detect_leaks=0)
    set(seconds 3000)
  endif()
  file(GLOB python_tests CONFIGURE_DEPENDS python/test_*.py)
  foreach(file ${python_tests})
    string(REGEX MATCH "test_(.)([a-z_]*)\\.py$" name ${file})
    string(TOUPPER ${CMAKE_MATCH_1} initial)
    set(name Python.${initial}${CMAKE_MATCH_2})
    add_test(NAME ${name} COMMAND ${LOCKSTEP_TEST_PYTHON} -B -m pytest -q -rs -p no:cacheprovider ${file})
    set_tests_properties(${name} PROPERTIES TIMEOUT ${seconds} ENVIRONMENT "${environment}")
  endforeach()
endif()
