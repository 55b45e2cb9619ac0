ptxrun_layer(form_cases USES interpreter)
set_source_files_properties(recorded_case.cpp PROPERTIES COMPILE_DEFINITIONS PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
ptxrun_compile_together(ptxrun_form_cases)
