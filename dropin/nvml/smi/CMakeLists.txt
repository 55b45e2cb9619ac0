add_executable(nvidia_smi main.cpp fields.cpp reports.cpp)
ptxrun_headers(smi)
target_link_libraries(nvidia_smi PRIVATE ptxrun_options ptxrun_smi_headers ptxrun_support_headers nvml nvml_headers)
ptxrun_compile_together(nvidia_smi -O1)
target_link_options(nvidia_smi PRIVATE LINKER:--disable-new-dtags)
set_target_properties(nvidia_smi PROPERTIES OUTPUT_NAME nvidia-smi RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxrun/bin
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN/..)
