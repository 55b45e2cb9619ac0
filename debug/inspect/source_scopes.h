// What the names of the source stand for at an instruction, by C++'s rules as far as the DWARF tells them.
#pragma once

#include "debug/inspect/thread_view.h"
#include "interp/dwarf/declarations.h"

namespace ptxrun::debug {

/// A variable; or a member that is reached from one with no `.` or `->` written, as from `this`.
struct SourceName {
  const dwarf::SourceVariable* variable = nullptr;
  const ir::Module* module = nullptr;
  std::vector<std::string> members = {};
};

/// Whether the module's DWARF describes variables, and not only lines.
bool has_source_variables(const ir::Module& module);
/// The scopes of one frame, innermost first. The last is its function's. Empty if the DWARF describes no variables.
std::vector<const dwarf::Scope*> scopes_of(const NameContext& context);
/// Every variable of a function, in any of its blocks, and with `has_inlined` in the calls that were inlined too.
std::vector<const dwarf::SourceVariable*> variables_within(const dwarf::Scope& scope, bool has_inlined);
/// Null if the DWARF does not describe it.
const dwarf::Scope* scope_of(const ir::Function& function);

/// A variable, or the value of an enumerator. Throws BadInput if the name is ambiguous.
std::optional<std::variant<SourceName, Value>> source_meaning_of(std::string_view name, const Symbols& symbols,
                                                                 const NameContext& context);
/// Whether a variable that is in scope has a name that stands for another.
bool is_hidden(const dwarf::SourceVariable& variable, const NameContext& context);
/// Throws BadInput if the frame's function has a variable of this name, which is then out of scope.
void reject_out_of_scope(std::string_view name, const NameContext& context);
/// The names that source_meaning_of() knows here, for completion.
std::vector<std::string> source_names_in(const Symbols& symbols, const NameContext& context);
/// The names of a record's members, with those of its bases and its anonymous members.
std::vector<std::string> member_names_of(const dwarf::SourceType& type);

}  // namespace ptxrun::debug
