# ptxrun_list_from_headers(FILE PATTERN LINE HEADER...): writes LINE, in which \\1 is a group of PATTERN, for each match in
# CUDA's headers. So the lists of calls and errors are always those of the toolkit that we were built with.
function(ptxrun_list_from_headers file pattern line)
  set(lines)
  foreach(header IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH header BASE_DIRECTORY ${CUDA_INCLUDE_DIR})
    file(READ ${header} text)
    string(REGEX MATCHALL "${pattern}" matches "${text}")
    list(APPEND lines ${matches})
  endforeach()
  list(TRANSFORM lines REPLACE "${pattern}" "${line}")
  list(REMOVE_DUPLICATES lines)
  list(JOIN lines "\n" text)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${file} CONTENT "${text}\n" @ONLY)
endfunction()
ptxrun_list_from_headers(runtime_errors.inc "(cudaSuccess|cudaError[A-Za-z0-9]+) += +[0-9]" "PTXRUN_ERROR(\\1)" driver_types.h)

# ptxrun_stand_in(TARGET NAME VERSION EXPORTS PATTERN... SOURCES FILE...): lib/ptxrun/libNAME.so.VERSION, which `exec`
# loads in place of NVIDIA's. Its symbols have the version that NVIDIA's have. Of several versions, add the newest first.
function(ptxrun_stand_in target name version)
  cmake_parse_arguments(library UNVERSIONED_SYMBOLS "" "EXPORTS;SOURCES" ${ARGN})
  set(soname lib${name}.so.${version})
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${soname}.map)
  set(node ${soname})
  if(library_UNVERSIONED_SYMBOLS)
    set(node)
  endif()
  file(CONFIGURE OUTPUT ${script} CONTENT "${node} { global: ${library_EXPORTS}; local: *; };\n")
  add_library(${target} SHARED ${library_SOURCES})
  target_link_libraries(${target} PRIVATE ptxrun_options ptxrun_dropin_headers cuda cuda_headers)
  # Unlike a RUNPATH, an RPATH comes before LD_LIBRARY_PATH, where NVIDIA's libcuda.so.1 may be.
  target_link_options(${target} PRIVATE LINKER:--version-script=${script} LINKER:-Bsymbolic LINKER:--no-undefined
                      LINKER:--disable-new-dtags)
  set_target_properties(${target} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun OUTPUT_NAME ${name}
                        BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN CXX_VISIBILITY_PRESET default LINK_DEPENDS ${script})
  get_property(sonames GLOBAL PROPERTY PTXRUN_STAND_IN_SONAMES)
  if(sonames MATCHES "lib${name}\\.so")
    # The link libNAME.so stays with the newest.
    set_target_properties(${target} PROPERTIES SUFFIX .so.${version})
  else()
    set_target_properties(${target} PROPERTIES SOVERSION ${version})
  endif()
  set_property(GLOBAL APPEND PROPERTY PTXRUN_STAND_INS ${target})
  set_property(GLOBAL APPEND PROPERTY PTXRUN_STAND_IN_SONAMES ${soname})
endfunction()

if(sanitizer_flags)
  # Callers are C, so an enum may hold any number. Without -fstrict-enums, the compiler allows for that.
  add_compile_options(-fno-sanitize=enum)
endif()

ptxrun_headers(dropin)
target_include_directories(ptxrun_dropin_headers INTERFACE ${PROJECT_BINARY_DIR})

add_subdirectory(builds)
add_subdirectory(capture)
add_subdirectory(driver)
add_subdirectory(curand)
add_subdirectory(runtime)
add_subdirectory(nvml)
add_subdirectory(cublas)
add_subdirectory(python)

get_property(stand_ins GLOBAL PROPERTY PTXRUN_STAND_INS)
add_custom_target(stand_ins DEPENDS cuda nvidia_smi ${stand_ins})
get_property(sonames GLOBAL PROPERTY PTXRUN_STAND_IN_SONAMES)
list(JOIN sonames "\",\"" sonames)
set_source_files_properties(redirect.cpp PROPERTIES COMPILE_DEFINITIONS "PTXRUN_STAND_INS=\"${sonames}\"")

add_library(redirect MODULE redirect.cpp line_info.cpp build_hook.cpp)
add_dependencies(redirect adapt_command)
target_link_libraries(redirect PRIVATE ptxrun_options ptxrun_dropin_headers ptxrun_support_headers ${CMAKE_DL_LIBS})
target_sources(redirect PRIVATE curand_path.cpp)
# It is loaded into any program, so it cannot need a sanitizer's runtime.
target_compile_options(redirect PRIVATE -fno-sanitize=all)
target_link_options(redirect PRIVATE LINKER:--as-needed -fno-sanitize=all)
set_target_properties(redirect PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun)

# `diff` leaves NVIDIA's libraries in place, and needs only the PTX that they compile.
add_library(line_info MODULE line_info.cpp)
target_link_libraries(line_info PRIVATE ptxrun_options ptxrun_support_headers)
target_compile_options(line_info PRIVATE -fno-sanitize=all)
target_link_options(line_info PRIVATE LINKER:--as-needed -fno-sanitize=all)
set_target_properties(line_info PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun)
