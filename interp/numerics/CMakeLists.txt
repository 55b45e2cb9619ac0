ptxrun_layer(numerics SOURCES soft_float.cpp)
