cmake_minimum_required(VERSION 3.22)
project(ptxrun VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)
option(PTXRUN_STATIC_RUNTIME "Link the ANTLR and C++ runtimes statically (needs a position-independent ANTLR)" OFF)
option(PTXRUN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

include(cmake/Dependencies.cmake)

add_library(ptxrun_options INTERFACE)
target_include_directories(ptxrun_options INTERFACE ${PROJECT_SOURCE_DIR})
# A contracted multiply and add would change result bits.
target_compile_options(ptxrun_options INTERFACE -ffp-contract=off -Wall -Wextra -Wshadow
                       $<$<BOOL:${PTXRUN_WARNINGS_AS_ERRORS}>:-Werror>)
target_link_options(ptxrun_options INTERFACE $<$<BOOL:${PTXRUN_STATIC_RUNTIME}>:-static-libstdc++ -static-libgcc>)
target_link_libraries(ptxrun_options INTERFACE fmt::fmt-header-only)

# ptxrun_layer(NAME SOURCES ... USES ...): a library that may include the layers it uses, and no others.
function(ptxrun_layer name)
  cmake_parse_arguments(layer "" "" "SOURCES;USES" ${ARGN})
  add_library(ptxrun_${name} STATIC ${layer_SOURCES})
  list(TRANSFORM layer_USES PREPEND ptxrun_)
  target_link_libraries(ptxrun_${name} PUBLIC ptxrun_options ${layer_USES})
endfunction()

add_subdirectory(grammar)
add_subdirectory(interp)
