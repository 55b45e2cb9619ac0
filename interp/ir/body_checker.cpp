#include "interp/ir/body_checker.h"

#include <fmt/format.h>

#include <map>

#include "interp/ir/call_checker.h"
#include "interp/ir/directives.h"
#include "interp/ir/form_matches.h"
#include "interp/ir/instruction_rules.h"
#include "interp/ir/line_tracker.h"
#include "interp/ir/operands.h"

namespace ptxrun::ir {
namespace {

using isa::OperandForm;

class BodyChecker {
 public:
  BodyChecker(const Context& context, Diagnostics& diagnostics)
      : context_(context), function_(*context.function), diagnostics_(diagnostics) {}

  void check(const std::vector<syntax::Statement>& statements) {
    collect_labels(statements);
    for (const syntax::Statement& statement : statements) {
      if (diagnostics_.full()) break;
      try {
        std::visit([this](const auto& each) { add(each); }, statement);
      } catch (const SourceError& error) {
        diagnostics_.report(*context_.module.source, error);
      }
    }
    for (; open_.size() > 1; open_.pop_back()) context_.scopes.close();
  }

 private:
  /// What the labels of one pair of braces stand for. They have names of their own, apart from variables.
  struct LabelScope {
    std::map<std::string_view, uint32_t, std::less<>> positions;
    std::map<std::string_view, std::vector<uint32_t>, std::less<>> branch_lists;
    std::map<std::string_view, Signature, std::less<>> signatures;
  };

  /// A branch may name a label that comes later.
  void collect_labels(const std::vector<syntax::Statement>& statements) {
    std::vector<size_t> open = {0};
    for (const syntax::Statement& statement : statements) {
      if (std::holds_alternative<syntax::OpenScope>(statement)) {
        open.push_back(label_scopes_.size());
        label_scopes_.emplace_back();
      } else if (std::holds_alternative<syntax::CloseScope>(statement)) {
        open.pop_back();
      } else if (const auto* label = std::get_if<syntax::Label>(&statement)) {
        if (!label_scopes_[open.back()].positions.emplace(label->name, function_.labels.size()).second) {
          diagnostics_.report(*context_.module.source,
                              {label->name, fmt::format("label '{}' is already defined", label->name)});
        }
        function_.labels.push_back({label->name, 0});
      }
    }
  }

  template <class Map>
  const typename Map::mapped_type* find_label(Map LabelScope::* map, std::string_view name) const {
    for (auto scope = open_.rbegin(); scope != open_.rend(); ++scope) {
      const Map& labels = label_scopes_[*scope].*map;
      if (const auto found = labels.find(name); found != labels.end()) return &found->second;
    }
    return nullptr;
  }

  uint32_t label_named(std::string_view name, std::string_view where) const {
    if (const uint32_t* label = find_label(&LabelScope::positions, name)) return *label;
    throw SourceError{where, fmt::format("there is no label '{}' in this scope", name)};
  }

  LabelScope& innermost() { return label_scopes_[open_.back()]; }

  /// The name of a target list or a call prototype shares its scope with labels.
  void require_new_label(std::string_view name) {
    const LabelScope& scope = innermost();
    if (scope.positions.contains(name) || scope.branch_lists.contains(name) || scope.signatures.contains(name))
      throw SourceError{name, fmt::format("label '{}' is already defined", name)};
  }

  void add(const syntax::OpenScope& /*brace*/) {
    context_.scopes.open();
    open_.push_back(++last_opened_);
  }
  void add(const syntax::CloseScope& /*brace*/) {
    context_.scopes.close();
    open_.pop_back();
  }
  void add(const syntax::Variable& declaration) { declare_variable(context_, declaration); }
  void add(const syntax::Location& location) { lines_.add(location); }
  void add(const syntax::IntermediateLine& line) { context_.require("9.4", line.text, line.text); }
  void add(const syntax::Pragma& pragma) { check_pragma(context_, pragma); }
  void add(const syntax::Label& /*label*/) {
    function_.labels[labels_passed_++].position = static_cast<uint32_t>(function_.body.size());
  }

  void add(const syntax::BranchTargets& list) {
    context_.require("2.1/20", list.name, ".branchtargets");
    require_new_label(list.name);
    std::vector<uint32_t>& labels = innermost().branch_lists[list.name];
    for (const syntax::Variable& label : list.labels) {
      if (!label.range) labels.push_back(label_named(label.name, label.name));
      for (uint64_t i = 0; i < label.range.value_or(0); ++i) {
        labels.push_back(label_named(fmt::format("{}{}", label.name, i), label.name));
      }
    }
  }

  void add(const syntax::CallTargets& list) {
    context_.require("2.1/20", list.name, ".calltargets");
    require_new_label(list.name);
    for (const std::string_view name : list.functions) {
      const Signature& signature = func_named(context_, name).signature;
      const Signature& first = innermost().signatures.emplace(list.name, signature).first->second;
      if (!same_signature(first, signature)) {
        throw SourceError{name, "the functions of a .calltargets list must have the same parameters"};
      }
    }
  }

  void add(const syntax::CallPrototype& prototype) {
    context_.require("2.1/20", prototype.name, ".callprototype");
    require_new_label(prototype.name);
    Function unnamed;
    apply_directives(context_, prototype.signature, unnamed);
    innermost().signatures[prototype.name] = check_signature(context_, prototype.signature, false);
  }

  const Signature* indirect_signature(std::string_view name) const {
    if (name.empty()) return nullptr;
    if (const Signature* signature = find_label(&LabelScope::signatures, name)) return signature;
    if (const Symbol* table = context_.scopes.find(name); table != nullptr && table->variable != nullptr) {
      for (const Relocation& entry : table->variable->relocations) {
        if (entry.function != nullptr) return &entry.function->signature;
      }
    }
    throw SourceError{name, fmt::format("'{}' is not a .callprototype, a .calltargets or a table of functions", name)};
  }

  Instruction start(std::string_view text, const std::optional<syntax::Scalar>& guard) const {
    Instruction instruction;
    instruction.text = text;
    lines_.apply_to(instruction);
    if (guard) instruction.guard = check_guard(context_, *guard);
    return instruction;
  }

  void add(const syntax::Call& call) {
    Instruction instruction = start(call.text, call.guard);
    instruction.mnemonic = &call_mnemonic(call);
    instruction.operands = check_call(context_, call, indirect_signature(call.targets));
    function_.body.push_back(std::move(instruction));
  }

  void add(const syntax::Instruction& written) {
    std::optional<SourceError> furthest;
    for (const FormMatch& match : find_matches(context_.module, written)) {
      try {
        function_.body.push_back(read_as(match, written));
        return;
      } catch (SourceError& error) {
        if (!furthest || error.where.data() > furthest->where.data()) furthest = std::move(error);
      }
    }
    throw std::move(furthest).value();
  }

  Instruction read_as(const FormMatch& match, const syntax::Instruction& written) const {
    Instruction instruction = start(written.text, written.guard);
    instruction.mnemonic = match.mnemonic;
    const auto& forms = match.mnemonic->form().operands;
    instruction.operands.resize(forms.size());
    for (size_t i = 0; i < forms.size(); ++i) {
      Operand& operand = instruction.operands[i];
      operand.form = &forms[i];
      if (match.operands[i] == nullptr) continue;
      if (forms[i].kind == OperandForm::Kind::kLabel || forms[i].kind == OperandForm::Kind::kLabelList) {
        operand.labels = labels_of(forms[i], match.operands[i]->text);
      } else if (forms[i].kind == OperandForm::Kind::kEventLabel) {
        check_event_label(match.operands[i]->text);
      } else {
        operand = check_operand(context_, *match.mnemonic, forms[i], *match.operands[i]);
      }
    }
    check_instruction_rules(context_, instruction);
    return instruction;
  }

  void check_event_label(std::string_view name) const {
    if (std::ranges::count(context_.module.event_labels, name) == 0)
      throw SourceError{name, fmt::format("'{}' is not the .metadata_label of an earlier .metadata", name)};
  }

  std::vector<uint32_t> labels_of(const OperandForm& form, std::string_view name) const {
    if (form.kind == OperandForm::Kind::kLabel) return {label_named(name, name)};
    if (const auto* list = find_label(&LabelScope::branch_lists, name)) return *list;
    throw SourceError{name, fmt::format("'{}' is not the label of an earlier .branchtargets", name)};
  }

  const Context& context_;
  Function& function_;
  Diagnostics& diagnostics_;
  std::vector<LabelScope> label_scopes_ = std::vector<LabelScope>(1);
  std::vector<size_t> open_ = {0};
  size_t last_opened_ = 0;
  size_t labels_passed_ = 0;
  LineTracker lines_{context_.module, function_};
};

}  // namespace

void check_body(const Context& context, const std::vector<syntax::Statement>& statements, Diagnostics& diagnostics) {
  BodyChecker(context, diagnostics).check(statements);
}

}  // namespace ptxrun::ir
