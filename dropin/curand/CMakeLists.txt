file(GLOB sources CONFIGURE_DEPENDS *.cpp)
ptxrun_stand_in(curand curand 10 EXPORTS curand* SOURCES ${sources})
ptxrun_headers(curand)
target_link_libraries(curand PRIVATE ptxrun_curand_headers ptxrun_numerics_headers ptxrun_support_headers curand_headers)
ptxrun_compile_together(curand)
# Streams and graphs hold pointers to its code. And once it was unloaded, its name would lead to NVIDIA's library.
target_link_options(curand PRIVATE LINKER:-z,nodelete)
