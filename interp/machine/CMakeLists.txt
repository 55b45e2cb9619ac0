ptxrun_layer(machine USES ir support)
ptxrun_compile_together(ptxrun_machine)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  # Sets of threads are counted, cleared and copied all the time. GCC would call a function for the first, and use slow
  # string instructions for the others.
  set(hot_path_flags -mpopcnt $<$<CXX_COMPILER_ID:GNU>:-mmemset-strategy=vector_loop:256:noalign,libcall:-1:noalign
      -mmemcpy-strategy=vector_loop:256:noalign,libcall:-1:noalign>)
  target_compile_options(ptxrun_machine PRIVATE ${hot_path_flags})
  set(hot_path_flags ${hot_path_flags} PARENT_SCOPE)
endif()
