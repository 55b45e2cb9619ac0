ptxrun_layer(sanitize USES dwarf observe ops FOLDERS divergence flow footprints provenance races taint)
ptxrun_compile_together(ptxrun_sanitize)
