ptxrun_list_from_headers(runtime_calls.inc "cudaError_t CUDARTAPI (cuda[A-Za-z0-9]+)" "PTXRUN_CALL(\\1)"
                         cuda_runtime_api.h cuda_egl_interop.h cuda_gl_interop.h cuda_vdpau_interop.h)
# What programs call when they are built with --default-stream per-thread.
ptxrun_list_from_headers(runtime_twins.inc "__CUDART_API_(PT[DSZ]+)\\((cuda[A-Za-z0-9]+)" "PTXRUN_\\1(\\2)" cuda_runtime_api.h)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(runtime_objects OBJECT ${sources})
ptxrun_headers(runtime)
target_link_libraries(runtime_objects PUBLIC ptxrun_options ptxrun_dropin_headers ptxrun_runtime_headers ptxrun_support_headers
                      cuda_headers)
ptxrun_compile_together(runtime_objects)
target_compile_options(runtime_objects PUBLIC -O1 -fno-strict-aliasing -Wno-deprecated-declarations)
set_target_properties(runtime_objects PROPERTIES CXX_VISIBILITY_PRESET default)
# It declares the API's names otherwise than CUDA's headers do for the rest.
set_source_files_properties(unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

ptxrun_stand_in(cudart cudart 13 EXPORTS cuda* __cuda* ptxrun* SOURCES releases/cuda13.cpp)
ptxrun_stand_in(cudart12 cudart 12 EXPORTS cuda* __cuda* ptxrun* SOURCES releases/cuda12.cpp)
target_link_libraries(cudart PRIVATE runtime_objects)
target_link_libraries(cudart12 PRIVATE runtime_objects)
