# Each script is skipped where its framework is not installed. docs/frameworks.md explains the settings.
set(PTXRUN_FRAMEWORKS_PYTHON ${Python3_EXECUTABLE} CACHE FILEPATH "The Python that has the frameworks to test")
execute_process(COMMAND ${PTXRUN_FRAMEWORKS_PYTHON} -c "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
                OUTPUT_VARIABLE packages COMMAND_ERROR_IS_FATAL ANY)

# framework_test(NAME SCRIPT VARIABLE=VALUE...)
function(framework_test name script)
  add_test(NAME Frameworks.${name} COMMAND ptxrun exec -- ${PTXRUN_FRAMEWORKS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/${script})
  # A call that is missing fails the test even where the framework does without it.
  set_tests_properties(Frameworks.${name} PROPERTIES ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 600
                       FAIL_REGULAR_EXPRESSION "is not implemented")
endfunction()

set(afresh_in_one_process CACHELEVEL=0 PARALLEL=0)
framework_test(TinygradWithPtx tinygrad_test.py DEV=CUDA:PTX ${afresh_in_one_process})
framework_test(TinygradWithNvrtc tinygrad_test.py DEV=CUDA:CUDA ${afresh_in_one_process} CUDA_PATH=${packages}/nvidia/cu13
               NVRTC_PATH=${packages}/nvidia/cu13/lib)
framework_test(CudaBindings cuda_bindings_test.py)
# One kernel reads what another wrote, which is no finding.
add_test(NAME Frameworks.CudaBindingsSanitized
         COMMAND ptxrun exec --sanitize -- ${PTXRUN_FRAMEWORKS_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/cuda_bindings_test.py -k pool)
set_tests_properties(Frameworks.CudaBindingsSanitized PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 600)
framework_test(PyCuda pycuda_test.py PYCUDA_DEFAULT_NVCC_FLAGS=-lineinfo)
framework_test(Numba numba_test.py)
framework_test(Triton triton_test.py)
