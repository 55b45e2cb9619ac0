ptxrun_layer(reduce USES verdict)
# Its time goes to the interpreter and the GPU, so more optimization would only slow the build.
ptxrun_compile_together(ptxrun_reduce -O1)

foreach(part base pointers linking calls printing textures references)
  file(READ reproducer/${part}.inc ${part})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS reproducer/${part}.inc)
endforeach()
configure_file(reproducer_parts.h.in reproducer_parts.h @ONLY)
target_include_directories(ptxrun_reduce PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(ptxrun_reduce PRIVATE cuda_headers)
set_source_files_properties(report.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_VERSION="${PROJECT_VERSION}")
