ptxrun_layer(ops
  SOURCES approximate.cpp atomic.cpp barrier.cpp bits.cpp calls.cpp compare.cpp control.cpp convert.cpp emitter.cpp
          families.cpp float.cpp frame.cpp integer.cpp kernel_layout.cpp lower.cpp memory.cpp modifiers.cpp move.cpp
          options.cpp special_registers.cpp video.cpp warp.cpp
  USES machine numerics)
# None of these changes a result; they let the lane loops vectorize.
target_compile_options(ptxrun_ops PRIVATE -fno-math-errno -fno-trapping-math)
