find_package(CLI11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_cli ${sources})
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_cli PRIVATE lockstep fmt::fmt CLI11::CLI11
  nlohmann_json::nlohmann_json)
target_compile_definitions(lockstep_cli PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_precompile_headers(lockstep_cli PRIVATE ${LOCKSTEP_COMMON_HEADERS} <CLI/CLI.hpp>)
lockstep_warnings(lockstep_cli)
# The tool only parses and prints, and optimising CLI11 would take longer than any other file.
target_compile_options(lockstep_cli PRIVATE -O0)
