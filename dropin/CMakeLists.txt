# ptxrun_list_from_headers(FILE PATTERN LINE HEADER...): writes LINE, in which \\1 is a group of PATTERN, for each match in
# CUDA's headers. So the lists of calls and errors are always those of the toolkit that we were built with.
function(ptxrun_list_from_headers file pattern line)
  set(lines)
  foreach(header IN LISTS ARGN)
    file(READ ${CUDA_INCLUDE_DIR}/${header} text)
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(APPEND lines ${matches})
  endforeach()
  list(TRANSFORM lines REPLACE "${pattern}" "${line}")
  list(REMOVE_DUPLICATES lines)
  list(JOIN lines "\n" text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file} CONTENT "${text}\n" @ONLY)
endfunction()
ptxrun_list_from_headers(runtime_errors.inc "(cudaSuccess|cudaError[A-Za-z0-9]+) += +[0-9]" "PTXRUN_ERROR(\\1)" driver_types.h)

if(sanitizer_flags)
  # Callers are C, so an enum may hold any number. Without -fstrict-enums, the compiler allows for that.
  add_compile_options(-fno-sanitize=enum)
endif()

ptxrun_headers(dropin)
target_include_directories(ptxrun_dropin_headers INTERFACE ${PROJECT_BINARY_DIR})

add_subdirectory(capture)
add_subdirectory(driver)
add_subdirectory(runtime)
add_subdirectory(python)

add_library(redirect MODULE redirect.cpp line_info.cpp)
target_link_libraries(redirect PRIVATE ptxrun_options ptxrun_dropin_headers ${CMAKE_DL_LIBS})
# It is loaded into any program, so it cannot need a sanitizer's runtime.
target_compile_options(redirect PRIVATE -fno-sanitize=all)
target_link_options(redirect PRIVATE LINKER:--as-needed -fno-sanitize=all)
set_target_properties(redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun)
