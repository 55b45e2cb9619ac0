ptxrun_layer(ir
  SOURCES body_checker.cpp calls.cpp checker.cpp control_flow.cpp declarations.cpp directives.cpp initializer.cpp
          instruction_rules.cpp link.cpp liveness.cpp operands.cpp readings.cpp scopes.cpp typing.cpp
  USES isa numerics)
