file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source ${sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  target_link_libraries(example_${name} PRIVATE lockstep::lockstep)
  # An example only describes its steps, so it runs no faster for being optimised.
  target_compile_options(example_${name} PRIVATE -O0)
  lockstep_warnings(example_${name})
endforeach()
