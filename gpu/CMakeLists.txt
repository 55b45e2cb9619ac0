ptxrun_layer(gpu SOURCES comparison.cpp driver.cpp gpu.cpp recording.cpp USES launch)
target_link_libraries(ptxrun_gpu PRIVATE cuda_headers nlohmann_json::nlohmann_json ${CMAKE_DL_LIBS})
