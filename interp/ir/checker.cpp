#include "interp/ir/checker.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "grammar/outline.h"
#include "grammar/parser.h"
#include "interp/ir/body_checker.h"
#include "interp/ir/directives.h"
#include "interp/ir/kernel_rules.h"
#include "interp/ir/section_checker.h"
#include "support/bytes.h"
#include "support/float_environment.h"
#include "support/text.h"

namespace ptxrun::ir {
namespace {

constexpr uint64_t kMaxConstantSize = uint64_t{64} * 1024;

template <class Directive>
bool has(std::span<const syntax::Item> items) {
  return std::ranges::any_of(items, [](const syntax::Item& item) { return std::holds_alternative<Directive>(item); });
}

/// nvcc writes a quote, and each byte outside ASCII, as an escape. The decoded paths are few, and are kept for good.
std::string_view without_escapes(std::string_view path) {
  std::string decoded;
  for (size_t at = 0; at < path.size(); ++at) {
    const std::string_view escape = path[at] == '\\' ? path.substr(at + 1, 3) : "";
    const std::optional<uint8_t> byte = parse_number<uint8_t>(escape, 8);
    if (byte && *byte >= 0x80) {
      decoded += static_cast<char>(*byte);
      at += escape.size();
    } else if (escape.starts_with('\\')) {
      decoded += path.substr(at++, 2);
    } else if (!escape.starts_with('"')) {
      decoded += path[at];
    }
  }
  if (decoded == path) return path;
  static std::mutex mutex;
  static auto& paths = *new std::set<std::string>;
  const std::lock_guard lock(mutex);
  return *paths.insert(std::move(decoded)).first;
}

}  // namespace

class ModuleChecker {
 public:
  explicit ModuleChecker(Module& module) : module_(module), context_{module, scopes_} {}

  void check(std::span<syntax::Item> items, Diagnostics& diagnostics) {
    const bool is_start = std::exchange(diagnostics_, &diagnostics) == nullptr;
    const size_t first = module_.functions.size();
    if (is_start) attempt([&] { header(items); });
    // The files come first, since a comment on a `.loc` may refer to one by name.
    for (const syntax::Item& item : items) {
      if (const auto* file = std::get_if<syntax::SourceFile>(&item)) attempt([&] { add_file(*file); });
    }
    for (syntax::Item& item : items) {
      attempt([&] { std::visit([this](const auto& each) { this->add(each); }, item); });
      item = {};
    }
    for (size_t i = first; i < module_.functions.size(); ++i) attempt([&] { check_complete(module_.functions[i]); });
    if (!is_start) return;
    attempt([&] { check_constant_size(); });
    attempt([&] { check_embedded_sources(); });
    if (!debug_option_.empty() && !has_sections_) {
      report({debug_option_, "the debug option needs DWARF sections, and this file has none"});
    }
  }

 private:
  void report(const SourceError& error) { diagnostics_->report(*module_.source, error); }

  template <class Check>
  void attempt(const Check& check) {
    try {
      check();
    } catch (const SourceError& error) {
      report(error);
    }
  }

  template <class Directive>
  static const Directive* take(std::span<syntax::Item>& items) {
    const Directive* directive = items.empty() ? nullptr : std::get_if<Directive>(&items.front());
    if (directive != nullptr) items = items.subspan(1);
    return directive;
  }

  void header(std::span<syntax::Item>& items) {
    const std::string_view start = module_.source->text().substr(0, 0);
    const auto* version = take<syntax::Version>(items);
    std::vector<const syntax::Target*> targets;
    while (const auto* target = take<syntax::Target>(items)) targets.push_back(target);
    const auto* address_size = take<syntax::AddressSize>(items);

    const bool has_target = !targets.empty() || has<syntax::Target>(items);
    if (version == nullptr) {
      throw SourceError{start, "missing .version at the start of the file",
                        has<syntax::Version>(items) ? "move it ahead of everything else"
                        : has_target                ? "begin the file with '.version 8.0'"
                                     : "begin the file with '.version 8.0', '.target sm_90' and '.address_size 64'"};
    }
    const auto number = isa::parse_version(version->text);
    if (!number)
      throw SourceError{version->text, fmt::format("there is no PTX {}", version->text), "",
                        ErrorCause::kUnknownVersion};
    module_.target.version = *number;
    if (targets.empty()) {
      throw SourceError{version->text, "missing .target after .version",
                        has_target ? "move it up to here" : "add '.target sm_90' on the next line"};
    }
    for (const syntax::Target* target : targets) set_target(*target);
    if (address_size != nullptr) {
      context_.require("2.3", address_size->text, ".address_size");
      if (address_size->text != "64") {
        throw SourceError{address_size->text, "the address size must be 64", "current GPUs have no 32-bit mode"};
      }
    }
  }

  void set_target(const syntax::Target& target) {
    bool has_architecture = false;
    for (const std::string_view name : target.names) {
      if (const auto architecture = isa::parse_architecture(name)) {
        context_.require(isa::version_text(isa::first_version_with(*architecture)), name, name);
        module_.target.architecture = *architecture;
        has_architecture = true;
      } else if (name == "debug") {
        context_.require("3.0", name, name);
        debug_option_ = name;
        module_.is_for_debugging = true;
      } else if (name == "map_f64_to_f32") {
        context_.require("/<13", name, name);
        module_.maps_f64_to_f32 = true;
      } else if (name == "texmode_independent") {
        has_samplers_ = true;
      } else if (name != "texmode_unified") {
        throw SourceError{name, fmt::format("unknown target '{}'", name), "", ErrorCause::kUnknownWord};
      }
    }
    if (!has_architecture) throw SourceError{target.names.front(), ".target needs an architecture, such as sm_90"};
  }

  static void add(const syntax::Version& version) { throw SourceError{version.text, ".version must come first, once"}; }
  static void add(const syntax::Target& target) {
    throw SourceError{target.names.front(), ".target must come right after .version"};
  }
  static void add(const syntax::AddressSize& size) {
    throw SourceError{size.text, ".address_size must come right after .target, once"};
  }
  void add(const syntax::Pragma& pragma) { check_pragma(context_, pragma); }
  void add(const syntax::Section& section) {
    has_sections_ = true;
    sections_.check(context_, section);
  }

  void add(const syntax::MetadataSection& section) { sections_.check(context_, section); }
  void add(const syntax::SourceSection& section) {
    context_.require("9.4", section.directive, section.directive);
    embedded_sources_.push_back(section);
  }

  void add(const syntax::SourceFile& /*file*/) {}
  void add_file(const syntax::SourceFile& file) {
    if (!module_.source_files.emplace(file.index, without_escapes(file.path)).second) {
      throw SourceError{file.path, fmt::format("file number {} is already taken", file.index)};
    }
  }

  void add(const syntax::Variable& declaration) {
    if (declaration.type == ".samplerref" && !has_samplers_) {
      throw SourceError{declaration.type, "a sampler needs texmode_independent in .target"};
    }
    declare_variable(context_, declaration);
  }

  void add(const syntax::Alias& alias) {
    context_.require("6.3/30", alias.name, ".alias");
    Function& name = func_named(context_, alias.name);
    const Function& target = func_named(context_, alias.target);
    if (name.is_defined || name.alias_of != nullptr)
      throw SourceError{alias.name, "an alias cannot have a body of its own"};
    if (target.linkage == Linkage::kWeak) throw SourceError{alias.target, "a .weak function cannot have an alias"};
    if (!same_signature(name.signature, target.signature)) {
      throw SourceError{alias.name, "an alias must have the same parameters as its function"};
    }
    name.alias_of = target.alias_of != nullptr ? target.alias_of : &target;
  }

  /// The function that an earlier prototype declared, or a new one.
  Function& declare(const syntax::Function& written) {
    const Linkage linkage = linkage_of(context_, written.linkage);
    Signature signature = check_signature(context_, written.signature, written.is_kernel);
    if (written.is_kernel && !signature.inputs.empty())
      context_.require("1.4", written.name, "a kernel's parameter list");
    const Symbol* symbol = scopes_.find(written.name);
    Function* function = symbol != nullptr ? symbol->function : nullptr;
    if (function == nullptr) {
      function = &module_.functions.emplace_back();
      function->module = &module_;
      function->linkage = linkage;
      function->is_kernel = written.is_kernel;
    } else if (function->is_defined) {
      throw SourceError{written.name, fmt::format("'{}' is already defined", written.name)};
    } else if (function->is_kernel != written.is_kernel || !same_signature(function->signature, signature) ||
               (linkage != function->linkage && linkage != Linkage::kInternal)) {
      throw SourceError{written.name, fmt::format("'{}' does not match its earlier declaration", written.name)};
    }
    function->name = written.name;
    function->signature = std::move(signature);
    function->is_defined = written.body.has_value();
    if (symbol == nullptr || symbol->function == nullptr) scopes_.declare(written.name, {.function = function});
    return *function;
  }

  void add(const syntax::Function& written) {
    Function& function = declare(written);
    attempt([&] { apply_directives(context_, written.signature, function); });
    if (function.linkage == Linkage::kCommon) throw SourceError{written.linkage, "a function cannot be .common"};
    if (!written.body) return;
    if (function.linkage == Linkage::kExtern) throw SourceError{written.name, "an .extern function cannot have a body"};
    const Context inside{module_, scopes_, &function};
    scopes_.open();
    attempt([&] {
      declare_parameters(inside);
      check_body(inside, *written.body, *diagnostics_);
    });
    scopes_.close();
  }

  /// ptxas gives up its calling convention for modules that it cannot express.
  bool uses_abi() const {
    return module_.registers.empty() && std::ranges::count(module_.variables, Space::kLocal, &Variable::space) == 0 &&
           std::ranges::all_of(module_.functions,
                               [](const Function& each) { return each.signature.results.size() < 2; });
  }

  void check_complete(const Function& function) const {
    const Function& meant = function.alias_of != nullptr ? *function.alias_of : function;
    if (!meant.is_defined && (function.linkage != Linkage::kExtern || function.alias_of != nullptr)) {
      throw SourceError{function.name, fmt::format("'{}' is declared but never defined", meant.name),
                        function.alias_of != nullptr ? "an alias needs its function's body in the same file"
                                                     : "declare it .extern if another file defines it"};
    }
    for (const Instruction& instruction : function.body) {
      if (instruction.is_call()) check_passed_types(instruction);
    }
    if (function.is_kernel) check_kernel_rules(function);
  }

  void check_passed_types(const Instruction& call) const {
    for (const Operand& operand : call.operands) {
      const Variable* variable = operand.values.front().variable;
      const bool is_aggregate = operand.values.size() > 1 || (variable != nullptr && variable->is_array);
      const bool is_narrow =
          operand.type == Type::kPred || (isa::is_integer(operand.type) && isa::bits_of(operand.type) < 32);
      if (is_narrow && !is_aggregate && uses_abi()) {
        throw SourceError{call.text, fmt::format("a call cannot pass a .{}", isa::name_of(operand.type)),
                          "pass it in a .b32"};
      }
    }
  }

  void check_embedded_sources() const {
    for (const syntax::SourceSection& section : embedded_sources_) {
      for (const uint32_t file : section.files) {
        if (!module_.source_files.contains(file))
          throw SourceError{section.directive, fmt::format("no .file has the number {}", file)};
      }
    }
  }

  void check_constant_size() const {
    uint64_t size = 0;
    const auto count = [&](const Variable& variable) {
      if (variable.space != Space::kConst) return;
      size = align_up(size, variable.alignment) + variable.size;
      if (size > kMaxConstantSize) throw SourceError{variable.where, "this file's .const variables exceed 64 KiB"};
    };
    std::ranges::for_each(module_.variables, count);
    for (const Function& function : module_.functions) std::ranges::for_each(function.variables, count);
  }

  Module& module_;
  Diagnostics* diagnostics_ = nullptr;
  Scopes scopes_;
  Context context_;
  SectionChecker sections_;
  std::vector<syntax::SourceSection> embedded_sources_;
  std::string_view debug_option_;
  bool has_sections_ = false;
  bool has_samplers_ = false;
};

ModuleReader::ModuleReader(Module& module) : module_(module), checker_(std::make_unique<ModuleChecker>(module)) {
  module.has_constants_in_global = syntax::has_pointer_into(module.source->text(), ".const");
}
ModuleReader::~ModuleReader() = default;

void ModuleReader::read(std::span<const std::string_view> parts, Diagnostics& diagnostics) {
  const DefaultFloatEnvironment for_constant_expressions;
  const size_t earlier_errors = diagnostics.errors().size();
  syntax::Module tree = syntax::parse(*module_.source, parts, diagnostics);
  const auto* written = tree.items.empty() ? nullptr : std::get_if<syntax::Version>(&tree.items.front());
  const isa::Version version = written != nullptr ? isa::parse_version(written->text).value_or(0) : 0;
  if (!tree.lost_declarations) checker_->check(tree.items, diagnostics);
  diagnostics.sort_from(earlier_errors);
  if (version > isa::kNewestVersion) {
    diagnostics.explain_unknown_words(earlier_errors, fmt::format("ptxrun lacks what PTX has added since {}",
                                                                  isa::version_text(isa::kNewestVersion)));
  }
}

std::unique_ptr<Module> check_module(std::string name, std::string text, Diagnostics& diagnostics) {
  auto module = std::make_unique<Module>();
  module->source = std::make_unique<Source>(std::move(name), std::move(text));
  const size_t earlier_errors = diagnostics.errors().size();
  ModuleReader(*module).read(std::array{module->source->text()}, diagnostics);
  return diagnostics.errors().size() == earlier_errors && !diagnostics.full() ? std::move(module) : nullptr;
}

}  // namespace ptxrun::ir
