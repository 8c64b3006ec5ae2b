# Nearly every file includes these, and parsing them would take a third of the build's time.
set(LOCKSTEP_COMMON_HEADERS <algorithm> <array> <chrono> <cmath> <deque> <filesystem> <functional>
  <map> <memory> <mutex> <optional> <source_location> <span> <sstream> <string> <unordered_map>
  <vector> <fmt/core.h>)

# Turns on the project's warnings for one target.
function(lockstep_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra $<$<BOOL:${LOCKSTEP_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
    # GCC 12 sees overlapping copies in std::string where there are none (its bug 105329).
    target_compile_options(${target} PRIVATE -Wno-restrict)
  elseif(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    # It blames a caller of stable_sort for a deprecated call inside GCC 12's standard library.
    target_compile_options(${target} PRIVATE -Wno-deprecated-declarations)
  endif()
endfunction()

# Compiles src/FOLDER into the library. Further arguments are the libraries that it may use.
function(lockstep_folder folder)
  set(target lockstep_${folder})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${folder}/*.cpp)
  add_library(${target} OBJECT ${sources})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_include_directories(${target} PRIVATE
    ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  target_compile_options(${target} PRIVATE -fno-semantic-interposition)
  # A project that names no build type would else get kernels that are many times slower.
  target_compile_options(${target} PRIVATE $<$<CONFIG:>:-O2>)
  target_link_libraries(${target} PRIVATE fmt::fmt ${ARGN})
  lockstep_warnings(${target})
  target_link_libraries(lockstep PRIVATE ${target})
  set_property(GLOBAL APPEND PROPERTY LOCKSTEP_FOLDERS ${target})
  # OpenMP's flag needs a precompiled header of its own.
  if(folder STREQUAL "core" OR OpenMP::OpenMP_CXX IN_LIST ARGN)
    target_precompile_headers(${target} PRIVATE ${LOCKSTEP_COMMON_HEADERS})
  else()
    target_precompile_headers(${target} REUSE_FROM lockstep_core)
  endif()
endfunction()

# Compiles src/FOLDER/NAME.proto into that folder's part of the library, as "NAME.pb.h". A third
# argument is another folder to take it from.
function(lockstep_protobuf folder name)
  set(from ${PROJECT_SOURCE_DIR}/src/${folder})
  if(ARGN)
    set(from ${ARGN})
  endif()
  set(to ${PROJECT_BINARY_DIR}/generated/${folder})
  file(MAKE_DIRECTORY ${to})
  add_custom_command(OUTPUT ${to}/${name}.pb.cc ${to}/${name}.pb.h
    COMMAND protobuf::protoc --proto_path=${from} --cpp_out=${to} ${from}/${name}.proto
    DEPENDS ${from}/${name}.proto VERBATIM)
  target_sources(lockstep_${folder} PRIVATE ${to}/${name}.pb.cc ${to}/${name}.pb.h)
  target_include_directories(lockstep_${folder} SYSTEM PRIVATE ${to})
  set_source_files_properties(${to}/${name}.pb.cc PROPERTIES COMPILE_OPTIONS -w)
endfunction()
