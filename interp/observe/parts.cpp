#include "interp/observe/parts.h"

#include <set>

#include "interp/machine/image.h"
#include "support/source_frame.h"

namespace ptxrun::observe {
namespace {

const ir::Function* named_callee(const ir::Instruction& instruction, const ir::Program& program) {
  return instruction.is_call() && instruction.callee() != nullptr ? &program.definition(*instruction.callee())
                                                                  : nullptr;
}

template <class Follows>
std::vector<const ir::Function*> closure_of(const ir::Function& root, const ir::Program& program,
                                            const Follows& follows) {
  std::vector<const ir::Function*> found = {&root};
  std::set<const ir::Function*> seen = {&root};
  for (size_t i = 0; i < found.size(); ++i) {
    for (const ir::Instruction& instruction : found[i]->body) {
      const ir::Function* const callee = named_callee(instruction, program);
      if (callee != nullptr && callee->is_defined && seen.insert(callee).second && follows(*callee))
        found.push_back(callee);
    }
  }
  return found;
}

}  // namespace

bool is_toolkit_function(const ir::Function& function) {
  const auto has_line = [](const ir::Instruction& each) { return each.source_line.line != 0; };
  const auto first = std::ranges::find_if(function.body, has_line);
  if (first == function.body.end()) return true;
  uint32_t number = first->source_line.file;
  for (const ir::InlinedCall* call = first->inlined_at; call != nullptr; call = call->inlined_at)
    number = call->source_line.file;
  const auto file = function.module->source_files.find(number);
  return file == function.module->source_files.end() || is_in_toolkit(file->second);
}

std::vector<const ir::Function*> functions_called_from(const ir::Function& function, const ir::Program& program) {
  return closure_of(function, program, [](const ir::Function& /*callee*/) { return true; });
}

std::vector<Part> parts_of(const machine::Kernel& kernel, bool splits_by_call) {
  std::vector<Part> parts;
  parts.reserve(kernel.functions.size());
  for (const machine::Code& code : kernel.functions) parts.push_back({code.function});
  if (!splits_by_call) return parts;
  const ir::Program& program = kernel.image->program();
  for (const machine::Code& code : kernel.functions) {
    const ir::Function& caller = *code.function;
    if (is_toolkit_function(caller)) continue;
    for (uint32_t call = 0; call < caller.body.size(); ++call) {
      const ir::Function* const callee = named_callee(caller.body[call], program);
      if (callee == nullptr || !callee->is_defined || !is_toolkit_function(*callee)) continue;
      for (const ir::Function* function : closure_of(*callee, program, is_toolkit_function))
        parts.push_back({function, &caller, call});
    }
  }
  return parts;
}

}  // namespace ptxrun::observe
