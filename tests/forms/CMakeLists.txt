ptxrun_layer(form_cases USES interpreter)
