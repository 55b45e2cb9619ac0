file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(adapt_command ${sources})
ptxrun_headers(builds)
target_link_libraries(adapt_command PRIVATE ptxrun_builds_headers ptxrun_dropin_headers ptxrun_isa)
ptxrun_compile_together(adapt_command -O1)
set_target_properties(adapt_command PROPERTIES OUTPUT_NAME adapt-command RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun)

add_subdirectory(stubs)
