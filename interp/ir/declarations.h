// Checks declarations of registers, variables and parameters, and enters them in scope. Throws SourceError.
#pragma once

#include "grammar/syntax.h"
#include "interp/ir/program.h"
#include "interp/ir/scopes.h"

namespace ptxrun::ir {

constexpr uint64_t kMaxVariableSize = uint64_t{1} << 40;

/// The module, the function and the scopes that the checker is in.
struct Context {
  Module& module;
  Scopes& scopes;
  Function* function = nullptr;

  /// Throws unless the module's version and target meet `requirement`.
  void require(std::string_view requirement, std::string_view where, std::string_view feature) const;
};

Linkage linkage_of(const Context& context, std::string_view directive);

void declare_variable(const Context& context, const syntax::Variable& declaration);

Function& func_named(const Context& context, std::string_view name);

Signature check_signature(const Context& context, const syntax::Signature& signature, bool is_kernel);
bool same_signature(const Signature& a, const Signature& b);
/// Gives the parameters of context.function their registers and variables.
void declare_parameters(const Context& context);

}  // namespace ptxrun::ir
