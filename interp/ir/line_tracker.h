#pragma once

#include "interp/ir/program.h"

namespace ptxrun::ir {

/// Follows the `.loc` directives of one function, to say where each instruction comes from.
class LineTracker {
 public:
  LineTracker(const Module& module, Function& function) : module_(module), function_(function) {}

  void add(const syntax::Location& location);
  void apply_to(Instruction& instruction) const {
    instruction.source_line = source_line_;
    instruction.inlined_at = inlined_at_;
  }

 private:
  bool is_in_inline_assembly(const char* directive);
  const InlinedCall* keep(const InlinedCall& call) { return &*function_.inlined_calls.insert(call).first; }
  const InlinedCall* calls_in_comment(std::string_view line);
  std::optional<syntax::SourceLine> place_named(std::string_view text) const;

  const Module& module_;
  Function& function_;
  syntax::SourceLine source_line_;
  const InlinedCall* inlined_at_ = nullptr;
  std::map<syntax::SourceLine, const InlinedCall*> callers_;  ///< Of the latest `.loc` with each position.
  const char* last_directive_ = nullptr;
  bool is_in_assembly_ = false;
};

}  // namespace ptxrun::ir
