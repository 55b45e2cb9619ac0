add_executable(ptxrun call.cpp cases.cpp check.cpp diff.cpp eval.cpp harness.cpp main.cpp output.cpp record.cpp run.cpp)
target_link_libraries(ptxrun PRIVATE ptxrun_interpreter ptxrun_gpu CLI11::CLI11 nlohmann_json::nlohmann_json)
set_source_files_properties(main.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_VERSION="${PROJECT_VERSION}")
