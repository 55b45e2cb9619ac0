#include "debug/target.h"

#include "interp/compile.h"

namespace ptxrun::debug {

Target target_for(const Launch& launch, InterpreterOptions options) {
  const std::shared_ptr<const ir::Program> program = compile(launch.files);
  return {program, launch.buffers,
          [&launch, program, options = std::move(options)](const std::vector<machine::Observer*>& observers) mutable {
            options.observers = observers;
            Interpreter(options).run(launch, program);
          }};
}

}  // namespace ptxrun::debug
