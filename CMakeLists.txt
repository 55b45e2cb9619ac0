cmake_minimum_required(VERSION 3.22)
project(ptxrun VERSION 0.1.0 LANGUAGES CXX)

option(BUILD_TESTING "Build the tests" ON)
option(PTXRUN_STATIC_RUNTIME "Link ANTLR, fmt and the C++ runtime statically (needs a position-independent ANTLR)" OFF)
option(PTXRUN_WARNINGS_AS_ERRORS "Fail the build on a compiler warning" OFF)
set(PTXRUN_HOST_SANITIZERS "" CACHE STRING "The compiler's sanitizers to build with: address;undefined, or thread")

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

list(TRANSFORM PTXRUN_HOST_SANITIZERS PREPEND -fsanitize= OUTPUT_VARIABLE sanitizer_flags)
if(sanitizer_flags)
  add_compile_options(${sanitizer_flags} -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS)
  # conda's linker does not follow a library's RPATH to what that library needs.
  list(APPEND sanitizer_link_flags ${sanitizer_flags} -Wl,--allow-shlib-undefined)
  add_link_options(${sanitizer_link_flags})
endif()

add_library(ptxrun_options INTERFACE)
target_include_directories(ptxrun_options INTERFACE ${PROJECT_SOURCE_DIR})
# A contracted multiply and add would change result bits. On Arm, char is unsigned unless this says otherwise.
target_compile_options(ptxrun_options INTERFACE -ffp-contract=off -fsigned-char -Wall -Wextra -Wshadow
                       $<$<BOOL:${PTXRUN_WARNINGS_AS_ERRORS}>:-Werror>)
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It sees an overlap in some additions of a literal and a std::string, which ones depending on the target.
  target_compile_options(ptxrun_options INTERFACE -Wno-restrict)
endif()
# Before glibc 2.34, these are libraries of their own.
target_link_libraries(ptxrun_options INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(PTXRUN_STATIC_RUNTIME)
  target_link_libraries(ptxrun_options INTERFACE static_fmt -static-libstdc++ -static-libgcc)
else()
  target_link_libraries(ptxrun_options INTERFACE fmt::fmt)
endif()

# ptxrun_layer(NAME USES ...): a library of the folder's sources, which may include the layers it uses and no others.
function(ptxrun_layer name)
  cmake_parse_arguments(layer "" "" "USES" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_library(ptxrun_${name} STATIC ${sources})
  list(TRANSFORM layer_USES PREPEND ptxrun_)
  target_link_libraries(ptxrun_${name} PUBLIC ptxrun_options ${layer_USES})
endfunction()

# ptxrun_compile_together(TARGET [-O...]): compiles its files a dozen at a time. Most of the time for each would go to
# the headers that they share. Names in anonymous namespaces must then be unique in the target.
function(ptxrun_compile_together target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 12)
  target_compile_options(${target} PRIVATE ${ARGN})
endfunction()

add_subdirectory(support)
add_subdirectory(grammar)
add_subdirectory(interp)
add_subdirectory(launch)
add_subdirectory(gpu)
add_subdirectory(verdict)
add_subdirectory(fuzz)
add_subdirectory(debug)
add_subdirectory(dropin)
add_subdirectory(library)
add_subdirectory(python)
add_subdirectory(cli)
include(cmake/Install.cmake)
include(cmake/Wheel.cmake)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
add_subdirectory(tools)
add_subdirectory(bench)
