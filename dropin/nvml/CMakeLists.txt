ptxrun_list_from_headers(nvml_calls.inc "DECLDIR +[char* ]*(nvml[A-Za-z0-9_]+)" "PTXRUN_CALL(\\1)" ${NVML_INCLUDE_DIR}/nvml.h)
ptxrun_list_from_headers(nvml_results.inc "\n +NVML_ERROR_([A-Z_]+) +=" "PTXRUN_ERROR(\\1)" ${NVML_INCLUDE_DIR}/nvml.h)

ptxrun_stand_in(nvml nvidia-ml 1 UNVERSIONED_SYMBOLS EXPORTS nvml* SOURCES library.cpp device.cpp unsupported.cpp)
ptxrun_headers(nvml)
target_link_libraries(nvml PRIVATE ptxrun_nvml_headers ptxrun_support_headers nvml_headers)
ptxrun_compile_together(nvml -O1 -Wno-deprecated-declarations)
# It declares the API's names otherwise than nvml.h does.
set_source_files_properties(unsupported.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_subdirectory(smi)
