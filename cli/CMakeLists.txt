find_package(CLI11 REQUIRED)

# The Python package holds the commands too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(FILTER sources EXCLUDE REGEX "/main.cpp$")
add_library(lockstep_commands OBJECT ${sources})
set_target_properties(lockstep_commands PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_include_directories(lockstep_commands PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(lockstep_commands PRIVATE fmt::fmt CLI11::CLI11 nlohmann_json::nlohmann_json)
target_compile_definitions(lockstep_commands PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_precompile_headers(lockstep_commands PRIVATE ${LOCKSTEP_COMMON_HEADERS} <CLI/CLI.hpp>)
lockstep_warnings(lockstep_commands)
# The tool only parses and prints, and optimising CLI11 would take longer than any other file.
target_compile_options(lockstep_commands PRIVATE -O0)

add_executable(lockstep_cli main.cpp)
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_cli PRIVATE lockstep_commands lockstep)
lockstep_warnings(lockstep_cli)
