file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cuda SHARED ${sources})
target_link_libraries(cuda PRIVATE ptxrun_interpreter cuda_headers)
# Symbolic, so that its calls to itself never land in NVIDIA's library when both are loaded.
target_link_options(cuda PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic
                    LINKER:--no-undefined)
set_target_properties(cuda PROPERTIES SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun)
