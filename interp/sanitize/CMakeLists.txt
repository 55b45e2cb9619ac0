ptxrun_layer(sanitize USES observe ops)
file(GLOB race_sources CONFIGURE_DEPENDS races/*.cpp)
target_sources(ptxrun_sanitize PRIVATE ${race_sources})
ptxrun_compile_together(ptxrun_sanitize)
