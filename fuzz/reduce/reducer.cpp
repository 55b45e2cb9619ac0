#include "fuzz/reduce/reducer.h"

#include "fuzz/reduce/passes.h"
#include "interp/isa/special_registers.h"

namespace ptxrun::reduce {
namespace {

void run_passes(Search& search) {
  if (!normalize(search)) return;
  // The cheapest big steps come first, so that the later passes have little to try.
  for (std::optional<Size> before; before != search.size();) {
    before = search.size();
    for (const auto pass : {unpin, drop_attributes, shrink_launch, drop_outputs, drop_other_effects, bisect_values,
                            inline_calls, fold_branches, break_loops}) {
      pass(search);
    }
    if (search.size() != before) continue;
    for (const auto pass :
         {isolate_threads, split_vector_registers, bypass_instructions, drop_parameters, load_operands, drop_modifiers})
      pass(search);
  }
  simplify_spellings(search);
  finalize(search);
}

/// Prints the instruction with its names and constants abstracted.
std::string shape_of(const EditableProgram& program, const Function& function, Statement instruction) {
  if (instruction.has(Effect::kBranch)) instruction.operands.pop_back();
  if (!instruction.call_targets.empty()) instruction.call_targets = "x";
  for (Operand& operand : instruction.operands) {
    for (auto* terms : {&operand.terms, &operand.extra}) {
      for (Term& term : *terms) {
        // An offset in an address only selects an element, so it is left out.
        if (!term.constant.empty()) term.constant = operand.is_address() && !term.is_constant() ? "" : "#";
      }
    }
  }
  for_each_name(instruction, [&](std::string& name) {
    if (const Register* reg = function.register_named(name)) {
      name = reg->components > 1 ? "v" : reg->type == Type::kPred ? "p" : "r";
    } else if (name != "_" && isa::special_register_named(name) == nullptr) {
      name = program.definition(name, function) != nullptr ? "f" : "x";
    }
  });
  return to_string(instruction);
}

}  // namespace

Reduction reduce(Launch launch, const Predicate& still_fails, const Options& options) {
  Search search(std::move(launch), still_fails, options);
  try {
    run_passes(search);
  } catch (const Search::Stopped&) {
    return std::move(search).finish(false);
  }
  return std::move(search).finish(true);
}

std::vector<std::string> essential_instructions(const Launch& launch) {
  const EditableProgram program = read_program(launch);
  std::vector<std::string> shapes;
  for_each_instruction(program, [&](const InstructionInfo& info) {
    if (info.is_essential()) shapes.push_back(shape_of(program, info.flow.function(), info.statement()));
  });
  return shapes;
}

}  // namespace ptxrun::reduce
