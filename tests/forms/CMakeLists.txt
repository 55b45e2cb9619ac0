ptxrun_layer(form_cases USES interpreter)
target_compile_definitions(ptxrun_form_cases PRIVATE PTXRUN_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
ptxrun_compile_together(ptxrun_form_cases -O1)
