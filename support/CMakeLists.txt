ptxrun_layer(support SOURCES fault.cpp files.cpp)
