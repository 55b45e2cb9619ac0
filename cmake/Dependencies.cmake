find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Eigen3 REQUIRED NO_MODULE)
find_package(nlohmann_json REQUIRED)
find_package(tomlplusplus REQUIRED)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

# conda-forge ships no CMake package for ANTLR.
find_program(ANTLR_TOOL antlr4 REQUIRED)
find_path(ANTLR_INCLUDE_DIR antlr4-runtime.h PATH_SUFFIXES antlr4-runtime REQUIRED)
if(PTXRUN_STATIC_RUNTIME)
  find_library(ANTLR_LIBRARY libantlr4-runtime.a REQUIRED)
else()
  find_library(ANTLR_LIBRARY antlr4-runtime REQUIRED)
endif()

# Only the header is needed: the driver is loaded at run time.
find_path(CUDA_INCLUDE_DIR cuda.h
          HINTS ENV CUDA_HOME ENV CUDA_PATH ${CMAKE_PREFIX_PATH}
          PATHS /usr/local/cuda
          PATH_SUFFIXES include targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include targets/sbsa-linux/include
          REQUIRED)
add_library(cuda_headers INTERFACE)
target_include_directories(cuda_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR})

# The libraries that ptxrun stands in for: cublas_headers and so on.
foreach(name IN ITEMS cublas curand nvml)
  string(TOUPPER ${name}_INCLUDE_DIR folder)
  find_path(${folder} ${name}.h HINTS ${CUDA_INCLUDE_DIR} ${CMAKE_PREFIX_PATH}
            PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)
  add_library(${name}_headers INTERFACE)
  target_include_directories(${name}_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${${folder}})
endforeach()

# CUPTI is loaded at run time.
find_path(CUPTI_INCLUDE_DIR cupti_callbacks.h HINTS ${CUDA_INCLUDE_DIR} ${CUDA_INCLUDE_DIR}/../extras/CUPTI/include ${CMAKE_PREFIX_PATH}
          PATH_SUFFIXES targets/${CMAKE_SYSTEM_PROCESSOR}-linux/include REQUIRED)
add_library(cupti_headers INTERFACE)
target_include_directories(cupti_headers SYSTEM INTERFACE ${CUDA_INCLUDE_DIR} ${CUPTI_INCLUDE_DIR})

# Fatbins are compressed with these.
add_library(compression INTERFACE)
foreach(name IN ITEMS zstd lz4)
  if(PTXRUN_STATIC_RUNTIME)
    find_library(${name}_LIBRARY lib${name}.a REQUIRED)
  else()
    find_library(${name}_LIBRARY ${name} REQUIRED)
  endif()
  find_path(${name}_INCLUDE_DIR ${name}.h REQUIRED)
  target_link_libraries(compression INTERFACE ${${name}_LIBRARY})
  target_include_directories(compression SYSTEM INTERFACE ${${name}_INCLUDE_DIR})
endforeach()

# These too are loaded at run time.
find_path(LIBEDIT_INCLUDE_DIR histedit.h REQUIRED)
find_path(LIBDW_INCLUDE_DIR elfutils/libdw.h REQUIRED)
find_path(LIBZIP_INCLUDE_DIR zip.h REQUIRED)

# conda-forge has no static fmt, and as a header-only library it doubles the time to compile each file that uses it.
if(PTXRUN_STATIC_RUNTIME)
  file(CONFIGURE OUTPUT static_fmt.cpp CONTENT "#include <fmt/format.h>\n")
  add_library(static_fmt STATIC ${PROJECT_BINARY_DIR}/static_fmt.cpp)
  target_compile_definitions(static_fmt PRIVATE FMT_HEADER_ONLY)
  target_compile_options(static_fmt PRIVATE -O2 -fkeep-inline-functions -ffunction-sections)
  target_link_options(static_fmt INTERFACE LINKER:--gc-sections)
  target_include_directories(static_fmt SYSTEM PUBLIC $<TARGET_PROPERTY:fmt::fmt,INTERFACE_INCLUDE_DIRECTORIES>)
endif()
