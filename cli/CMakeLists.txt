find_package(CLI11 REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_cli ${sources})
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_cli PRIVATE lockstep lockstep_html fmt::fmt CLI11::CLI11
  nlohmann_json::nlohmann_json)
target_include_directories(lockstep_cli PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_compile_definitions(lockstep_cli PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
target_precompile_headers(lockstep_cli PRIVATE ${LOCKSTEP_COMMON_HEADERS})
lockstep_warnings(lockstep_cli)
# These run once, and optimising CLI11 and the JSON library would take longer than any other file.
set_source_files_properties(main.cpp options.cpp help.cpp data_inspect.cpp retrieve.cpp
  PROPERTIES COMPILE_OPTIONS -O0 SKIP_PRECOMPILE_HEADERS ON)
