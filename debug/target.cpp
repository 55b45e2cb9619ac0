#include "debug/target.h"

#include "interp/compile.h"
#include "interp/ir/source_declarations.h"

namespace ptxrun::debug {

Target target_for(const Launch& launch, InterpreterOptions options) {
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  // The forks send each other pointers to the types of the source, so all must share one copy.
  for (const auto& module : program->modules()) ir::declarations_of(*module);
  return {program, launch.buffers,
          [&launch, program, options = std::move(options)](const std::vector<machine::Observer*>& observers) mutable {
            options.observers = observers;
            Interpreter(options).run(launch, program);
          }};
}

}  // namespace ptxrun::debug
