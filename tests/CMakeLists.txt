ptxrun_layer(form_cases SOURCES forms/form_cases.cpp forms/operand_values.cpp USES interpreter)
add_executable(record_forms forms/record_forms.cpp)
target_link_libraries(record_forms PRIVATE ptxrun_form_cases ptxrun_gpu)
