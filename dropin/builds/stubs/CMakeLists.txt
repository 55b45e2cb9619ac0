# What a linker finds under `exec`, in place of the libraries that a GPU's driver would have installed. Ours will not do,
# since they need private calls of each other, which a toolkit's stubs lack.
function(linker_stub name calls)
  add_library(${name}_stub SHARED stub.cpp)
  target_include_directories(${name}_stub PRIVATE ${PROJECT_BINARY_DIR})
  target_compile_definitions(${name}_stub PRIVATE PTXRUN_CALLS="generated/${calls}")
  target_compile_options(${name}_stub PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${name}_stub PRIVATE -nostdlib -fno-sanitize=all)
  set_target_properties(${name}_stub PROPERTIES OUTPUT_NAME ${name} SOVERSION 1 CXX_VISIBILITY_PRESET default
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun/stubs)
  add_dependencies(adapt_command ${name}_stub)
endfunction()
linker_stub(cuda driver_calls.inc)
linker_stub(nvidia-ml nvml_calls.inc)
