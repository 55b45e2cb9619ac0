# What NVIDIA's driver loads into a program under `ptxrun diff`. By then the process has its libcuda.so.1, so the one
# beside the agent is found only by the tools that check a wheel.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(agent MODULE ${sources})
ptxrun_compile_together(agent -O1)
ptxrun_headers(agent)
target_link_libraries(agent PRIVATE ptxrun_agent_headers ptxrun_dropin_headers ptxrun_crosscheck cupti_headers cuda_stub)
target_link_options(agent PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:--no-undefined
                    LINKER:-z,nodelete LINKER:-z,lazy)
set_target_properties(agent PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun BUILD_WITH_INSTALL_RPATH ON
                      INSTALL_RPATH $ORIGIN)
