# What scikit-build-core builds. It hands the work to ./dev, so that a wheel has the ordinary build's toolchain and objects.
cmake_minimum_required(VERSION 3.22)
project(ptxrun_wheel LANGUAGES NONE)

# These are among pyproject.toml's build requirements. Only the machine's own toolchain needs them.
find_path(headers nvidia/cu13/include/cuda.h PATHS ${CMAKE_PREFIX_PATH} NO_DEFAULT_PATH)
if(headers)
  set(ENV{CUDA_HOME} ${headers}/nvidia/cu13)
endif()

set(stage ${PROJECT_BINARY_DIR}/stage)
execute_process(COMMAND bash ${PROJECT_SOURCE_DIR}/../../dev stage ${stage} COMMAND_ERROR_IS_FATAL ANY)

# A wheel has no symbolic links, and copies would double its size. The linker reads these instead, and under `exec`
# the loader is redirected from the same names.
file(GLOB_RECURSE libraries ${stage}/lib/*.so)
foreach(library IN LISTS libraries)
  if(IS_SYMLINK ${library})
    file(READ_SYMLINK ${library} versioned)
    file(REMOVE ${library})
    file(WRITE ${library} "INPUT(${versioned})\n")
  endif()
endforeach()

install(PROGRAMS ${stage}/launcher DESTINATION ${SKBUILD_SCRIPTS_DIR} RENAME ptxrun)
install(DIRECTORY ${stage}/ DESTINATION ptxrun USE_SOURCE_PERMISSIONS PATTERN launcher EXCLUDE)
