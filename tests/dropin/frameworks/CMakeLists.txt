# `./dev test` names a virtual environment that has the wheel and the frameworks. Without one, these use the build's
# command, and a script is skipped where its framework is not installed. docs/guides/frameworks.md explains the settings.
set(PTXRUN_WHEEL_VENV "" CACHE PATH "A virtual environment with the wheel and requirements.txt; no test may skip in it")
set(PTXRUN_FRAMEWORKS_PYTHON ${Python3_EXECUTABLE} CACHE FILEPATH "Otherwise, the Python that has the frameworks to test")
if(PTXRUN_WHEEL_VENV)
  set(python ${PTXRUN_WHEEL_VENV}/bin/python)
  set(ptxrun ${PTXRUN_WHEEL_VENV}/bin/ptxrun)
  set(activated PATH=path_list_prepend:${PTXRUN_WHEEL_VENV}/bin PYTHONPATH=unset:)
  # As pytest and unittest count them.
  set(skips "[0-9]+ skipped" "skipped=[0-9]")
else()
  set(python ${PTXRUN_FRAMEWORKS_PYTHON})
  set(ptxrun ptxrun)
  set(may_skip SKIP_RETURN_CODE 77)
endif()
# This may fail: a build must still configure after the environment has been deleted.
execute_process(COMMAND ${python} -c "import sysconfig; print(sysconfig.get_path('purelib'), end='')"
                OUTPUT_VARIABLE packages)

# python_test(NAME COMMAND... [WITH VARIABLE=VALUE...] [FAILS_ON PATTERN])
function(python_test name)
  cmake_parse_arguments(test "" FAILS_ON WITH ${ARGN})
  add_test(NAME ${name} COMMAND ${test_UNPARSED_ARGUMENTS})
  set(failures ${skips} ${test_FAILS_ON})
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "${test_WITH}" ENVIRONMENT_MODIFICATION "${activated}"
                       FAIL_REGULAR_EXPRESSION "${failures}" TIMEOUT 600 ${may_skip})
endfunction()

# framework_test(NAME SCRIPT VARIABLE=VALUE...). A call that is missing fails it even where the framework does without.
function(framework_test name script)
  python_test(Frameworks.${name} ${ptxrun} exec -- ${python} ${CMAKE_CURRENT_SOURCE_DIR}/${script} WITH ${ARGN}
              FAILS_ON "is not implemented")
endfunction()

set(afresh_in_one_process CACHELEVEL=0 PARALLEL=0)
framework_test(TinygradWithPtx tinygrad_test.py DEV=CUDA:PTX ${afresh_in_one_process})
framework_test(TinygradWithNvrtc tinygrad_test.py DEV=CUDA:CUDA ${afresh_in_one_process} CUDA_PATH=${packages}/nvidia/cu13
               NVRTC_PATH=${packages}/nvidia/cu13/lib)
framework_test(CudaBindings cuda_bindings_test.py)
# One kernel reads what another wrote, which is no finding.
python_test(Frameworks.CudaBindingsSanitized
            ${ptxrun} exec --sanitize -- ${python} ${CMAKE_CURRENT_SOURCE_DIR}/cuda_bindings_test.py -k pool)
framework_test(Numba numba_test.py)
framework_test(Triton triton_test.py)
framework_test(SourceLines source_lines_test.py)
set(command $<IF:$<BOOL:${PTXRUN_WHEEL_VENV}>,${ptxrun},$<TARGET_FILE:ptxrun>>)
python_test(Frameworks.Tools ${python} ${CMAKE_CURRENT_SOURCE_DIR}/tools_test.py ${command})
python_test(Tutorial ${python} ${CMAKE_CURRENT_SOURCE_DIR}/tutorial_test.py ${command})
framework_test(PyCuda pycuda_test.py)
# It is not among the requirements, since pip would have to compile it.
set_tests_properties(Frameworks.PyCuda PROPERTIES SKIP_RETURN_CODE 77)

if(PTXRUN_WHEEL_VENV)
  set(pytest ${PTXRUN_WHEEL_VENV}/bin/pytest -ra -p no:cacheprovider)
  python_test(Python.Api ${pytest} ${PROJECT_SOURCE_DIR}/tests/api/python)
  python_test(Python.PyTorch ${ptxrun} exec -- ${pytest} ${PROJECT_SOURCE_DIR}/tests/dropin/pytorch)
  # It is the longest test, so it starts first.
  set_tests_properties(Python.PyTorch PROPERTIES TIMEOUT 1800 COST 1000)
endif()
