ptxrun_layer(numerics SOURCES approximate.cpp atomic.cpp convert.cpp float_unit.cpp soft_float.cpp video.cpp)
