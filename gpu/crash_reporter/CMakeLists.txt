add_library(crash_reporter MODULE preload.cpp ../crash_location.cpp)
target_link_libraries(crash_reporter PRIVATE ptxrun_options ptxrun_gpu_headers ptxrun_support_headers)
# It is loaded into ptxas, so it cannot need a sanitizer's runtime.
target_compile_options(crash_reporter PRIVATE -fno-sanitize=all -U_GLIBCXX_ASSERTIONS -fno-exceptions)
target_link_options(crash_reporter PRIVATE LINKER:--as-needed -fno-sanitize=all -s)
set_target_properties(crash_reporter PROPERTIES LIBRARY_OUTPUT_DIRECTORY $<1:${CMAKE_CURRENT_BINARY_DIR}>)

set(library ${CMAKE_CURRENT_BINARY_DIR}/libcrash_reporter.so)
# conda's compiler adds its own folder to each RPATH, which other machines would search first.
file(CONFIGURE OUTPUT remove_rpath.cmake CONTENT "file(RPATH_REMOVE FILE [==[@library@]==])" @ONLY)
add_custom_command(TARGET crash_reporter POST_BUILD COMMAND ${CMAKE_COMMAND} -P remove_rpath.cmake)

add_library(ptxrun_crash_reporter STATIC image.cpp)
ptxrun_headers(crash_reporter)
target_link_libraries(ptxrun_crash_reporter PUBLIC ptxrun_options ptxrun_crash_reporter_headers)
add_dependencies(ptxrun_crash_reporter crash_reporter)
set_source_files_properties(image.cpp PROPERTIES OBJECT_DEPENDS ${library}
                            COMPILE_DEFINITIONS "PTXRUN_CRASH_REPORTER=\"${library}\"")
