# The tools that the tests build their projects with. NVCC is empty if there is none.
find_program(NVCC nvcc)
target_compile_definitions(test_builds PRIVATE PTXRUN_NVCC="$<$<BOOL:${NVCC}>:${NVCC}>" PTXRUN_CXX="${CMAKE_CXX_COMPILER}"
                           PTXRUN_CMAKE="${CMAKE_COMMAND}" PTXRUN_GENERATOR="${CMAKE_GENERATOR}"
                           PTXRUN_MAKE_PROGRAM="${CMAKE_MAKE_PROGRAM}")
