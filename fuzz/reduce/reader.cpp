// Makes an editable program from the syntax tree, which has the spelling, and the checked program, which has the
// mnemonics and the operands' forms. A name that hides another is renamed, so that each is unique in its function.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/reduce/editable_program.h"
#include "grammar/lexer.h"
#include "grammar/parser.h"
#include "interp/compile.h"
#include "interp/interpreter.h"
#include "support/errors.h"
#include "support/text.h"

namespace ptxrun::reduce {
namespace {

using Kind = Statement::Kind;

std::string spell(syntax::Constant constant) {
  switch (constant.kind) {
    case syntax::Constant::Kind::kF32: return fmt::format("0f{:08X}", constant.bits);
    case syntax::Constant::Kind::kF64: return fmt::format("0d{:016X}", constant.bits);
    default: {
      const auto value = static_cast<int64_t>(constant.bits);
      return value > -4096 && value < 4096 ? std::to_string(value) : fmt::format("{:#x}", constant.bits);
    }
  }
}

std::string spell(const syntax::InitialItem& item) {
  using enum syntax::InitialItem::Kind;
  if (item.kind == kField) return std::string(item.text);
  std::string text = item.kind == kConstant  ? spell(syntax::Constant{item.constant_kind, item.bits})
                     : item.kind == kAddress ? std::string(item.text)
                                             : fmt::format("generic({})", item.text);
  if (item.kind != kConstant && item.bits != 0) text += fmt::format("+{}", static_cast<int64_t>(item.bits));
  return item.byte ? fmt::format("{:#x}({})", uint64_t{0xFF} << (8 * *item.byte), text) : text;
}

void add_initializer(const std::vector<syntax::InitialItem>& items, Declaration& declaration) {
  using enum syntax::InitialItem::Kind;
  std::string& text = declaration.after;
  std::string_view separator = " = ";
  for (const syntax::InitialItem& item : items) {
    if (item.kind != kClose) text += separator;
    text += item.kind == kOpen ? "{" : item.kind == kClose ? "}" : spell(item);
    separator = item.kind == kOpen ? "" : ", ";
    if (item.kind == kAddress || item.kind == kGenericAddress) declaration.mentions.emplace_back(item.text);
  }
}

Register register_of(const syntax::Variable& variable) {
  return {isa::type_named(variable.type.substr(1)).value_or(Type::kB64),
          variable.vector.empty() ? 1 : parse_number<uint32_t>(variable.vector.substr(2)).value()};
}

Declaration declaration_of(const syntax::Variable& variable) {
  Declaration made{.kind = Declaration::Kind::kVariable, .name = std::string(variable.name)};
  const auto add = [&](std::string_view word) {
    if (!word.empty()) made.before += fmt::format("{} ", word);
  };
  add(variable.linkage);
  add(variable.space);
  if (std::ranges::count(variable.attributes, ".managed") != 0) add(".attribute(.managed)");
  if (variable.alignment) add(fmt::format(".align {}", *variable.alignment));
  for (const std::string_view word : {variable.vector, variable.type, variable.pointee}) add(word);

  const Register element = register_of(variable);
  made.space = variable.space == ".reg" ? isa::Space::kRegister
                                        : isa::space_named(variable.space.substr(1)).value_or(isa::Space::kOpaque);
  made.size = uint64_t{isa::bytes_of(element.type)} * element.components;
  for (const uint64_t dimension : variable.dimensions) {
    made.after += dimension == 0 ? "[]" : fmt::format("[{}]", dimension);
    made.size *= dimension;
  }
  add_initializer(variable.initializer, made);
  return made;
}

std::vector<Declaration> declarations_of(const std::vector<syntax::Variable>& variables) {
  std::vector<Declaration> all(variables.size());
  std::ranges::transform(variables, all.begin(), declaration_of);
  return all;
}

Declaration declaration_of(const syntax::Pragma& pragma) {
  return {.before = fmt::format(".pragma {}", fmt::join(pragma.strings, ", ")), .pinned = true};
}

/// Leaves out a function's .language, and its .pragma and .attribute, whose contents the syntax tree does not keep.
std::vector<std::string> directives_of(const syntax::Signature& signature) {
  std::vector<std::string> all;
  for (const auto& [name, values, strings] : signature.directives) {
    if (is_one_of(name, {".language", ".pragma", ".attribute"})) continue;
    all.push_back(values.empty() ? std::string(name) : fmt::format("{} {}", name, fmt::join(values, ", ")));
  }
  return all;
}

std::string spell(const std::vector<syntax::Variable>& parameters) {
  std::vector<std::string> all;
  for (const Declaration& each : declarations_of(parameters)) all.push_back(each.before + each.name + each.after);
  return all.empty() ? "" : fmt::format(" ({})", fmt::join(all, ", "));
}

/// Of the names that `prefix<count>` declares, returns those that appear in the text.
std::vector<std::string> members_of(const syntax::Variable& variable, const Names& written) {
  if (!variable.range) return {std::string(variable.name)};
  std::vector<std::string> members;
  for (auto name = written.lower_bound(variable.name); name != written.end() && name->starts_with(variable.name);
       ++name) {
    const auto number = parse_number<uint64_t>(std::string_view(*name).substr(variable.name.size()));
    if (number && *number < *variable.range) members.push_back(*name);
  }
  return members;
}

class BodyReader {
 public:
  BodyReader(EditableProgram& program, Function& function, const ir::Function& checked, Names module_names)
      : program_(program), function_(function), next_checked_(checked.body.begin()), taken_(std::move(module_names)) {}

  void read(const syntax::Function& written) {
    declare_parameters(written.signature.results, function_.results);
    declare_parameters(written.signature.inputs, function_.inputs);
    const std::span<const syntax::Statement> statements(*written.body);
    declare_labels(statements);
    for (size_t i = 0; i < statements.size(); ++i) {
      std::visit([this](const auto& each) { this->add(each); }, statements[i]);
      if (std::holds_alternative<syntax::OpenScope>(statements[i])) declare_labels(statements.subspan(i + 1));
    }
  }

 private:
  struct Scope {
    Renaming values;
    Renaming labels;
  };

  std::string declare(Renaming Scope::* kind, std::string_view name) {
    std::string unique =
        taken_.emplace(name).second ? std::string(name) : program_.fresh_name(fmt::format("{}_", name));
    return (scopes_.back().*kind)[std::string(name)] = std::move(unique);
  }

  std::string resolve(Renaming Scope::* kind, std::string_view name) const {
    for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
      if (const auto found = ((*scope).*kind).find(name); found != ((*scope).*kind).end()) return found->second;
    }
    return std::string(name);
  }

  void declare_parameters(const std::vector<syntax::Variable>& written, std::vector<Declaration>& parameters) {
    for (size_t i = 0; i < written.size(); ++i) {
      parameters[i].name = declare(&Scope::values, written[i].name);
      if (written[i].space == ".reg") function_.registers[parameters[i].name] = register_of(written[i]);
    }
  }

  /// Declares ahead the labels of the scope that these statements begin, since a branch may name a later one.
  void declare_labels(std::span<const syntax::Statement> statements) {
    int depth = 0;
    for (auto each = statements.begin(); each != statements.end() && depth >= 0; ++each) {
      depth += std::holds_alternative<syntax::OpenScope>(*each) ? 1 : 0;
      depth -= std::holds_alternative<syntax::CloseScope>(*each) ? 1 : 0;
      if (const auto* label = std::get_if<syntax::Label>(&*each); label != nullptr && depth == 0)
        declare(&Scope::labels, label->name);
    }
  }

  Statement& append(Kind kind, Declaration declaration = {}) {
    return function_.body.emplace_back(
        Statement{.kind = kind, .id = ++program_.last_id, .declaration = std::move(declaration)});
  }

  void add(const syntax::OpenScope& /*brace*/) {
    scopes_.emplace_back();
    append(Kind::kOpen);
  }
  void add(const syntax::CloseScope& /*brace*/) {
    scopes_.pop_back();
    append(Kind::kClose);
  }
  static void add(const syntax::Location& /*location*/) {}
  static void add(const syntax::IntermediateLine& /*line*/) {}
  void add(const syntax::Pragma& pragma) { append(Kind::kDeclaration, declaration_of(pragma)); }
  void add(const syntax::Label& label) { append(Kind::kLabel, {.name = resolve(&Scope::labels, label.name)}); }

  void add(const syntax::Variable& variable) {
    for (const std::string& member : members_of(variable, *program_.written)) {
      const std::string name = declare(&Scope::values, member);
      if (variable.space == ".reg") {
        function_.registers[name] = register_of(variable);
      } else {
        append(Kind::kDeclaration, declaration_of(variable)).declaration.name = name;
      }
    }
  }

  void add(const syntax::BranchTargets& list) {
    Declaration made{Declaration::Kind::kBranchTargets, "", declare(&Scope::labels, list.name), ": .branchtargets "};
    for (const syntax::Variable& label : list.labels) {
      if (!label.range) made.mentions.push_back(resolve(&Scope::labels, label.name));
      for (uint64_t i = 0; i < label.range.value_or(0); ++i)
        made.mentions.push_back(resolve(&Scope::labels, fmt::format("{}{}", label.name, i)));
    }
    append(Kind::kDeclaration, std::move(made));
  }

  void add(const syntax::CallTargets& list) {
    append(Kind::kDeclaration, {.name = declare(&Scope::labels, list.name),
                                .after = ": .calltargets ",
                                .mentions = {list.functions.begin(), list.functions.end()}});
  }

  void add(const syntax::CallPrototype& prototype) {
    const syntax::Signature& signature = prototype.signature;
    std::string after = fmt::format(": .callprototype{} _{}", spell(signature.results), spell(signature.inputs));
    for (const std::string& directive : directives_of(signature)) after += " " + directive;
    append(Kind::kDeclaration, {.name = declare(&Scope::labels, prototype.name), .after = std::move(after)});
  }

  Term term_of(const syntax::Scalar& written) const {
    Term term{resolve(&Scope::values, written.name),  "",           std::string(written.suffix),
              resolve(&Scope::values, written.index), written.sign, written.subscripted};
    if (!written.constant) return term;
    const bool is_literal = written.name.empty() && written.text.find_first_of(" \t\r\n(/") == std::string_view::npos;
    term.constant = is_literal ? std::string(written.text) : spell(*written.constant);
    return term;
  }

  std::vector<Term> terms_of(const std::vector<syntax::Scalar>& written) const {
    std::vector<Term> terms(written.size());
    std::ranges::transform(written, terms.begin(), [&](const syntax::Scalar& each) { return term_of(each); });
    return terms;
  }

  template <class Written>
  Statement& add_instruction(const Written& written, std::vector<Operand> operands) {
    Statement& statement = append(Kind::kInstruction);
    if (written.guard) statement.guard = term_of(*written.guard);
    statement.mnemonic = std::make_shared<isa::Mnemonic>(*next_checked_->mnemonic);
    statement.spelling = fmt::to_string(fmt::join(written.words, "."));
    auto operand = operands.begin();
    for (const ir::Operand& checked : next_checked_++->operands) {
      if (!checked.present()) continue;
      operand->form = checked.form;
      operand->type = checked.type;
      ++operand;
    }
    statement.operands = std::move(operands);
    return statement;
  }

  void add(const syntax::Instruction& written) {
    for (const isa::OperandForm& form : next_checked_->mnemonic->form().operands) {
      if (form.brackets != isa::OperandForm::Brackets::kNone || form.kind == isa::OperandForm::Kind::kEventLabel)
        throw CannotRunHere(fmt::format("ptxrun cannot yet edit a program that has '{}'", written.mnemonic));
    }
    std::vector<Operand> operands;
    operands.reserve(written.operands.size());
    for (const syntax::Operand& each : written.operands)
      operands.push_back({terms_of(each.elements), each.kind, terms_of(each.extra), std::string(each.suffix)});
    if (next_checked_->has(Effect::kBranch))
      operands.back() = scalar({resolve(&Scope::labels, written.operands.back().text)});
    add_instruction(written, std::move(operands));
  }

  void add(const syntax::Call& call) {
    std::vector<Operand> operands;
    operands.reserve(call.results.size() + 1 + call.inputs.size());
    for (const syntax::Scalar& result : call.results) operands.push_back(scalar(term_of(result)));
    operands.push_back(scalar({resolve(&Scope::values, call.callee)}));
    for (const syntax::Scalar& input : call.inputs) operands.push_back(scalar(term_of(input)));
    const std::string list = resolve(&Scope::labels, call.targets);
    add_instruction(call, std::move(operands)).call_targets =
        list != call.targets ? list : resolve(&Scope::values, call.targets);
  }

  EditableProgram& program_;
  Function& function_;
  std::vector<ir::Instruction>::const_iterator next_checked_;
  Names taken_;
  std::vector<Scope> scopes_ = std::vector<Scope>(1);
};

class ModuleReader {
 public:
  ModuleReader(EditableProgram& program, const ir::Module& checked) : program_(program), checked_(checked) {
    for (const ir::Register& reg : checked.registers) names_.insert(reg.name);
    for (const ir::Variable& variable : checked.variables) names_.insert(variable.name);
    for (const ir::Function& function : checked.functions) names_.emplace(function.name);
  }

  Module read() && {
    module_.name = checked_.source->name();
    Diagnostics none;
    for (const syntax::Item& item : syntax::parse(*checked_.source, none).items)
      std::visit([this](const auto& each) { this->add(each); }, item);
    // The debug option turns optimization off, and needs a section.
    if (checked_.is_for_debugging) module_.header += ".section .debug_info { }\n";
    return std::move(module_);
  }

 private:
  void add(const syntax::Version& version) { module_.header += fmt::format(".version {}\n", version.text); }
  void add(const syntax::Target& target) {
    module_.header += fmt::format(".target {}\n", fmt::join(target.names, ", "));
  }
  void add(const syntax::AddressSize& size) { module_.header += fmt::format(".address_size {}\n", size.text); }
  static void add(const syntax::SourceFile& /*file*/) {}
  static void add(const syntax::Section& /*section*/) {}
  static void add(const syntax::MetadataSection& /*section*/) {}
  static void add(const syntax::SourceSection& /*section*/) {}
  void add(const syntax::Pragma& pragma) { module_.items.emplace_back(declaration_of(pragma)); }

  void add(const syntax::Alias& alias) {
    module_.items.emplace_back(Declaration{
        .before = ".alias ", .name = std::string(alias.name), .after = ", ", .mentions = {std::string(alias.target)}});
  }

  void add(const syntax::Variable& variable) {
    for (const std::string& member : members_of(variable, *program_.written))
      std::get<Declaration>(module_.items.emplace_back(declaration_of(variable))).name = member;
  }

  void add(const syntax::Function& written) {
    Function function;
    function.linkage = written.linkage;
    function.is_kernel = written.is_kernel;
    function.name = written.name;
    function.results = declarations_of(written.signature.results);
    function.inputs = declarations_of(written.signature.inputs);
    function.directives = directives_of(written.signature);
    function.is_defined = written.body.has_value();
    // A kernel's prototype would have to follow the changes to its parameters.
    if (!function.is_defined && function.is_kernel && function.name == program_.launch.kernel) return;
    if (function.is_defined) {
      const auto checked = std::ranges::find(checked_.functions, written.name, &ir::Function::name);
      BodyReader(program_, function, *checked, names_).read(written);
    }
    module_.items.emplace_back(std::move(function));
  }

  EditableProgram& program_;
  const ir::Module& checked_;
  Names names_;
  Module module_;
};

}  // namespace

EditableProgram read_program(Launch launch) {
  verify(launch);
  const auto checked = compile(launch.files);
  Names written;
  for (const PtxFile& file : launch.files) {
    syntax::Lexer lexer(file.text);
    for (std::string_view token = lexer.next(); !token.empty(); token = lexer.next()) written.emplace(token);
  }
  for (const Buffer& buffer : launch.buffers) written.insert(buffer.name);
  EditableProgram program;
  program.written = std::make_shared<Names>(std::move(written));
  launch.files.clear();
  program.launch = std::move(launch);
  for (const auto& module : checked->modules()) program.modules.push_back(ModuleReader(program, *module).read());
  for (Declaration& parameter : program.kernel().inputs) parameter.pinned = true;
  return program;
}

}  // namespace ptxrun::reduce
