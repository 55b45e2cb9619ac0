ptxrun_list_from_headers(runtime_calls.inc "cudaError_t CUDARTAPI (cuda[A-Za-z0-9]+)" "PTXRUN_CALL(\\1)"
                         cuda_runtime_api.h cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h)
ptxrun_list_from_headers(runtime_twins.inc "__CUDART_API_(PT[DSZ]+)\\((cuda[A-Za-z0-9]+)" "PTXRUN_\\1(\\2)" cuda_runtime_api.h)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ptxrun_stand_in(cudart cudart 13 EXPORTS cuda* __cuda* ptxrun* SOURCES ${sources})
ptxrun_headers(runtime)
target_link_libraries(cudart PRIVATE ptxrun_runtime_headers ptxrun_support_headers)
ptxrun_compile_together(cudart -O1 -fno-strict-aliasing -Wno-deprecated-declarations)
# These declare the API's names otherwise than CUDA's headers do for the rest.
set_source_files_properties(twins.cpp unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
