#include "interp/dwarf/declarations.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "interp/dwarf/debug_info.h"
#include "interp/dwarf/type_reader.h"

namespace ptxrun::dwarf {
namespace {

using Role = SourceVariable::Role;

/// It bounds the host's stack, whatever the entries say.
constexpr uint32_t kDeepestScope = 1024;

/// The length of the scope's range that holds the offset, or zero.
uint64_t extent_around(const Scope& scope, uint64_t offset) {
  for (const auto& [begin, end] : scope.ranges) {
    if (begin <= offset && offset < end) return end - begin;
  }
  return 0;
}

uint64_t start_of(const Scope& scope) { return scope.ranges.front().first; }

/// How the mangled names of a function's static variables begin.
std::string prefix_of_statics(std::string_view function) {
  return function.starts_with("_Z") ? fmt::format("_ZZ{}E", function.substr(2))
                                    : fmt::format("_ZZ{}{}E", function.size(), function);
}

}  // namespace

class Declarations::Reader {
 public:
  Reader(Declarations& into, const DebugInfo& info) : into_(into), info_(info), types_(into.types_, prefixes_) {}

  void read() {
    for (const Entry& root : Entry::roots_of(info_.handle())) survey(root, "", false, 0);
    for (const Entry& entry : named_types_) types_.read(entry);
    for (const Entry& entry : globals_) add_global(entry);
    for (const Entry& entry : functions_) into_.functions_.push_back(scope_from(entry, 0));
    types_.finish();
    std::ranges::sort(into_.functions_, {}, start_of);
  }

 private:
  /// An entry may refer to a later one, so the prefixes of all must be known before any is read.
  void survey(const Entry& parent, const std::string& prefix, bool is_in_function, uint32_t depth) {
    for (const Entry& entry : depth < kDeepestScope ? parent.children() : std::vector<Entry>()) {
      const int tag = entry.tag();
      const bool is_record = tag == DW_TAG_structure_type || tag == DW_TAG_class_type || tag == DW_TAG_union_type;
      const bool is_type = is_record || tag == DW_TAG_enumeration_type || tag == DW_TAG_typedef;
      const bool is_static =
          (tag == DW_TAG_variable && !is_in_function) || (tag == DW_TAG_member && entry.own(DW_AT_declaration));
      if (!prefix.empty() && (is_type || is_static)) prefixes_[entry.identity()] = prefix;
      if (is_type) named_types_.push_back(entry);
      if (is_static) globals_.push_back(entry);
      if (tag == DW_TAG_subprogram && !entry.ranges().empty()) functions_.push_back(entry);
      if (is_record || tag == DW_TAG_namespace) {
        survey(entry, entry.name().empty() ? prefix : fmt::format("{}{}::", prefix, entry.name()), false, depth + 1);
      } else if (tag == DW_TAG_subprogram || tag == DW_TAG_lexical_block) {
        survey(entry, "", true, depth + 1);
      }
    }
  }

  SourceVariable variable_from(const Entry& entry) {
    const Role role = entry.tag() == DW_TAG_formal_parameter           ? Role::kParameter
                      : entry.tag() == DW_TAG_template_value_parameter ? Role::kTemplateArgument
                                                                       : Role::kLocal;
    return {std::string(entry.name()),
            &types_.type_of(entry),
            role,
            static_cast<uint32_t>(entry.number(DW_AT_decl_line).value_or(0)),
            locations_of(entry, info_.sections()),
            static_cast<AddressClass>(entry.number(DW_AT_address_class).value_or(0))};
  }

  void add_global(const Entry& entry) {
    SourceVariable variable = variable_from(entry);
    // The latter are clang's stand-ins for threadIdx and its kin, which hold nothing.
    if (variable.locations.empty() || variable.name.empty() || variable.name.starts_with("_ZT") ||
        variable.type->underlying().name.starts_with("__cuda_builtin_"))
      return;
    // nvcc lists some static variables of functions among the globals.
    if (entry.symbol().starts_with("_ZZ")) {
      statics_.emplace(entry.symbol(), std::move(variable));
      return;
    }
    variable.name =
        entry.symbol().starts_with("_Z") ? source_name_of(entry.symbol()) : qualified_name_of(entry, prefixes_);
    variable.role = Role::kGlobal;
    into_.globals_.push_back(std::move(variable));
  }

  Scope scope_from(const Entry& entry, uint32_t depth) {
    Scope scope{.ranges = entry.ranges()};
    add_contents(entry, scope, depth);
    if (entry.tag() == DW_TAG_lexical_block) return scope;
    const auto number = [&](unsigned name) { return static_cast<uint32_t>(entry.number(name).value_or(0)); };
    scope.kind = entry.tag() == DW_TAG_subprogram ? Scope::Kind::kFunction : Scope::Kind::kInlinedCall;
    scope.symbol = entry.symbol().empty() ? entry.name() : entry.symbol();
    scope.result = &types_.type_of(entry);
    scope.call = {number(DW_AT_call_file), number(DW_AT_call_line), number(DW_AT_call_column)};
    const std::string prefix = prefix_of_statics(scope.symbol);
    for (auto each = statics_.lower_bound(prefix); each != statics_.end() && each->first.starts_with(prefix); ++each)
      scope.variables.push_back(each->second);
    if (scope.kind == Scope::Kind::kFunction) number_parameters(scope);
    return scope;
  }

  void add_contents(const Entry& parent, Scope& scope, uint32_t depth) {
    const auto is_variable = [](const Entry& entry) {
      const int tag = entry.tag();
      return tag == DW_TAG_variable || tag == DW_TAG_formal_parameter || tag == DW_TAG_template_value_parameter;
    };
    std::unordered_set<const void*> instantiated;
    for (const Entry& entry : depth < kDeepestScope ? parent.children() : std::vector<Entry>()) {
      if (is_variable(entry)) {
        scope.variables.push_back(variable_from(entry));
        if (const auto origin = entry.reference(DW_AT_abstract_origin)) instantiated.insert(origin->identity());
      } else if (entry.tag() == DW_TAG_lexical_block || entry.tag() == DW_TAG_inlined_subroutine) {
        scope.children.push_back(scope_from(entry, depth + 1));
      }
    }
    // What has no instance is static, constant or optimized out, and still hides other variables of its name.
    const std::optional<Entry> origin = parent.reference(DW_AT_abstract_origin);
    for (const Entry& entry : origin ? origin->children() : std::vector<Entry>()) {
      if (is_variable(entry) && !instantiated.contains(entry.identity()))
        scope.variables.push_back(variable_from(entry));
    }
  }

  static void number_parameters(Scope& function) {
    const auto count = std::ranges::count(function.variables, Role::kParameter, &SourceVariable::role);
    uint32_t position = 0;
    for (SourceVariable& variable : function.variables) {
      if (variable.role != Role::kParameter) continue;
      variable.position = position++;
      variable.parameter_count = static_cast<uint32_t>(count);
      // For a class that is returned in the caller's memory, nvcc describes the pointer to that and no result.
      const bool is_result = variable.position == 0 && variable.name.empty() && variable.line == 0 &&
                             variable.type->kind == SourceType::Kind::kPointer;
      if (is_result && function.result->kind == SourceType::Kind::kVoid) function.result = variable.type->target;
    }
  }

  Declarations& into_;
  const DebugInfo& info_;
  Prefixes prefixes_;
  TypeReader types_;
  std::vector<Entry> named_types_;
  std::vector<Entry> globals_;
  std::vector<Entry> functions_;
  std::map<std::string, SourceVariable> statics_;
};

Declarations::Declarations(const Source& source) : text_(source.text()) {
  // This has a reader of its own, because libdw's are not for several threads.
  const DebugInfo info(text_);
  if (info.handle() != nullptr) Reader(*this, info).read();
}

std::vector<const Scope*> Declarations::scopes_at(std::string_view text) const {
  const auto offset = static_cast<uint64_t>(text.data() - text_.data());
  const auto later = std::ranges::upper_bound(functions_, offset, {}, start_of);
  std::vector<const Scope*> scopes;
  if (later == functions_.begin() || extent_around(later[-1], offset) == 0) return scopes;
  for (const Scope* scope = &later[-1]; scope != nullptr;) {
    scopes.push_back(std::exchange(scope, nullptr));
    // A scope in several pieces has one range that spans them, and so may span its siblings.
    for (const Scope& child : scopes.back()->children) {
      const uint64_t extent = extent_around(child, offset);
      if (extent != 0 && (scope == nullptr || extent < extent_around(*scope, offset))) scope = &child;
    }
  }
  std::ranges::reverse(scopes);
  return scopes;
}

}  // namespace ptxrun::dwarf
