file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(lockstep_cli ${sources})
set_target_properties(lockstep_cli PROPERTIES OUTPUT_NAME lockstep)
target_link_libraries(lockstep_cli PRIVATE lockstep fmt::fmt CLI11::CLI11)
target_compile_definitions(lockstep_cli PRIVATE LOCKSTEP_VERSION="${PROJECT_VERSION}")
lockstep_warnings(lockstep_cli)
# Parsing runs once, and optimising CLI11 would take longer than any other file.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)
