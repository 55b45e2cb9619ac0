add_subdirectory(generate)
add_subdirectory(reduce)
add_subdirectory(mutate)

ptxrun_layer(fuzz USES generate mutate reduce)
target_link_libraries(ptxrun_fuzz PRIVATE nlohmann_json::nlohmann_json)
ptxrun_compile_together(ptxrun_fuzz -O1)
