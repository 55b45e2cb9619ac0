ptxrun_list_from_headers(runtime_calls.inc "cudaError_t CUDARTAPI (cuda[A-Za-z0-9]+)" "PTXRUN_CALL(\\1)"
                         cuda_runtime_api.h cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h)
ptxrun_list_from_headers(runtime_twins.inc "__CUDART_API_(PT[DSZ]+)\\((cuda[A-Za-z0-9]+)" "PTXRUN_\\1(\\2)" cuda_runtime_api.h)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(cudart SHARED ${sources})
ptxrun_headers(runtime)
target_link_libraries(cudart PRIVATE ptxrun_options ptxrun_runtime_headers ptxrun_dropin_headers ptxrun_support_headers cuda cuda_headers)
ptxrun_compile_together(cudart -O1 -fno-strict-aliasing -Wno-deprecated-declarations)
# These declare the API's names otherwise than CUDA's headers do for the rest.
set_source_files_properties(twins.cpp unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, where NVIDIA's libcuda.so.1 may be.
target_link_options(cudart PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic
                    LINKER:--no-undefined LINKER:--disable-new-dtags)
set_target_properties(cudart PROPERTIES SOVERSION 13 LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN CXX_VISIBILITY_PRESET default
                      LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
