# lockstep._native holds the whole library and the tool's commands, and exports one symbol, so that
# nothing in it can meet another package's.
if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.cache/venv/installed)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.cache/venv/bin/python)
endif()
find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  find_package(nanobind 3 CONFIG QUIET)
endif()
if(NOT nanobind_FOUND)
  if(SKBUILD OR LOCKSTEP_WERROR)
    message(FATAL_ERROR "The package needs Python 3.11 or later, its headers, and nanobind: "
      "run scripts/setup --python, or set LOCKSTEP_PYTHON to OFF.")
  endif()
  return()
endif()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(lockstep_python STABLE_ABI NB_DOMAIN lockstep NB_SUPPRESS_WARNINGS NOMINSIZE
  ${sources})
get_property(library_objects GLOBAL PROPERTY LOCKSTEP_FOLDERS)
target_link_libraries(lockstep_python PRIVATE ${library_objects} lockstep_commands fmt::fmt)
target_include_directories(lockstep_python PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/cli)
target_compile_definitions(lockstep_python PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
# The bindings only pass calls on, and compile in half the time like this.
target_compile_options(lockstep_python PRIVATE -Og)
target_precompile_headers(lockstep_python PRIVATE ${LOCKSTEP_COMMON_HEADERS} <nanobind/nanobind.h>)
target_link_options(lockstep_python PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/native/exports.map)
lockstep_warnings(lockstep_python)

# PYTHONPATH=build/python finds the package: links to its sources, beside the module.
set(package ${CMAKE_CURRENT_BINARY_DIR}/lockstep)
set_target_properties(lockstep_python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
if(SKBUILD)
  install(TARGETS lockstep_python DESTINATION lockstep)
  if(LOCKSTEP_LICENSES)
    install(DIRECTORY ${LOCKSTEP_LICENSES} DESTINATION lockstep)
  endif()
  return()
endif()
set(LOCKSTEP_TEST_PYTHON ${Python_EXECUTABLE} PARENT_SCOPE)
file(GLOB stale ${package}/*)
list(FILTER stale EXCLUDE REGEX "\\.so$")
file(REMOVE_RECURSE ${stale} ${package}/none)
file(MAKE_DIRECTORY ${package})
file(GLOB parts CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/lockstep lockstep/[a-z_]*)
list(REMOVE_ITEM parts __pycache__)
foreach(part ${parts})
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/lockstep/${part} ${package}/${part} SYMBOLIC)
endforeach()
