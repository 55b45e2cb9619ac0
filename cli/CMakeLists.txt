file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptxrun ${sources})
ptxrun_headers(cli)
target_link_libraries(ptxrun PRIVATE ptxrun_cli_headers ptxrun_dropin_headers ptxrun_crosscheck ptxrun_fuzz ptxrun_dap
                      ptxrun_equiv ptxrun_report CLI11::CLI11 nlohmann_json::nlohmann_json)
add_dependencies(ptxrun redirect line_info agent)
set_source_files_properties(main.cpp sarif.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_VERSION="${PROJECT_VERSION}")
ptxrun_compile_together(ptxrun -O1)
set_source_files_properties(error_survey.cpp PROPERTIES COMPILE_OPTIONS -O3)
