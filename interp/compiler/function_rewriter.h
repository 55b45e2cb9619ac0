#pragma once

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "interp/ir/program.h"

namespace ptxrun::compiler {

using namespace ir;

/// A function with some instructions replaced. Its operands point into it, so it stays where it is made.
struct RewrittenFunction {
  Function function;
  /// For each of its instructions, the one in the source that it stands for.
  std::vector<const Instruction*> origins;
  std::map<std::string, isa::Mnemonic, std::less<>> mnemonics;
  /// Each of these instructions selects a fused sum, and not the sum that the manual asks for, which is its operand b.
  std::set<uint32_t> forbidden_fusions;
};

/// Builds a RewrittenFunction, one source instruction after another.
class FunctionRewriter {
 public:
  explicit FunctionRewriter(const Function& source);

  Value add_register(Type type);
  /// What is added from now on stands for this instruction.
  void begin_instruction(uint32_t index);
  void add(Instruction instruction);
  /// `values` are the form's first operands, all scalars.
  void add(const std::string& mnemonic, const std::vector<Value>& values, std::optional<Value> guard = std::nullopt);
  /// Adds an instruction whose result is a new register.
  Value compute(const std::string& mnemonic, std::vector<Value> inputs);
  /// Marks the instruction that is added next.
  void mark_forbidden_fusion() { result_->forbidden_fusions.insert(static_cast<uint32_t>(result_->origins.size())); }

  std::unique_ptr<RewrittenFunction> finish() &&;

 private:
  const isa::Mnemonic& mnemonic_named(const std::string& text);

  const Function& source_;
  std::unique_ptr<RewrittenFunction> result_;
  const Instruction* origin_ = nullptr;
  std::vector<uint32_t> positions_;  ///< Where each source instruction's replacement starts.
};

}  // namespace ptxrun::compiler
