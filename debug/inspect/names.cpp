#include "debug/inspect/names.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <unordered_map>

#include "debug/inspect/registers.h"
#include "interp/ir/source_declarations.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::debug {
namespace {

constexpr auto kAliases = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"threadIdx", "%tid"},
    {"blockDim", "%ntid"},
    {"blockIdx", "%ctaid"},
    {"gridDim", "%nctaid"},
    {"clusterIdx", "%clusterid"},
    {"clusterDim", "%cluster_nctaid"},
    {"lane", "%laneid"},
});
// In the order of Ordinal.
constexpr auto kOrdinals = std::to_array<std::string_view>({"warp", "thread", "block"});

std::string_view vector_name(const ir::Register& reg) { return split_once(reg.name, '.').first; }

/// The components of a vector follow each other, from `.x` on.
void add_registers(Locals& locals, const std::deque<ir::Register>& registers, const std::vector<ValueType>& types) {
  for (const ir::Register& reg : registers) {
    if (vector_name(reg) == reg.name || reg.name.ends_with(".x")) locals.emplace_back(vector_name(reg), RegisterName());
    std::get<RegisterName>(locals.back().second)
        .push_back({&reg, types.empty() ? ValueType{reg.type} : types[reg.index]});
  }
}

/// Ranks each register and variable by its first mention in by_visibility(). The lowest rank is the most visible.
std::unordered_map<const void*, size_t> first_mentions(const ir::Function& function, const ir::Instruction* here) {
  std::unordered_map<const void*, size_t> mentions;
  for (const ir::Instruction* instruction : by_visibility(function, here)) {
    ir::for_each_value(*instruction, [&](const ir::Value& value, bool /*is_written*/) {
      mentions.emplace(value.reg, mentions.size());
      mentions.emplace(value.variable, mentions.size());
    });
  }
  return mentions;
}

size_t first_mention(const std::unordered_map<const void*, size_t>& mentions, const Meaning& meaning) {
  size_t first = std::numeric_limits<size_t>::max();
  const auto consider = [&](const void* named) {
    if (const auto found = mentions.find(named); found != mentions.end()) first = std::min(first, found->second);
  };
  if (const auto* registers = std::get_if<RegisterName>(&meaning)) {
    for (const TypedRegister& each : *registers) consider(each.reg);
  } else {
    consider(std::get<const ir::Variable*>(meaning));
  }
  return first;
}

/// The function's own module comes first.
Locals module_names(const Symbols& symbols, const ir::Function& function) {
  Locals names;
  const auto add = [&](const ir::Module& module) {
    add_registers(names, module.registers, {});
    for (const ir::Variable& variable : module.variables) {
      // clang leaves a byte that stands for each of threadIdx and its kin, and holds nothing.
      if (variable.size != 1 || !is_one_of(variable.name, {"threadIdx", "blockIdx", "blockDim", "gridDim"}))
        names.emplace_back(variable.name, &variable);
    }
  };
  add(*function.module);
  for (const auto& module : symbols.program->modules()) {
    if (module.get() != function.module) add(*module);
  }
  return names;
}

std::optional<Meaning> built_in(std::string_view name) {
  const auto* alias = std::ranges::find(kAliases, name, &decltype(kAliases)::value_type::first);
  const std::string special_name(alias != kAliases.end() ? alias->second : name);
  if (const isa::SpecialRegister* special = isa::special_register_named(special_name))
    return SpecialName{special, special->numbered != 0 ? isa::number_of(*special, special_name) : uint8_t{0}};
  if (const auto* ordinal = std::ranges::find(kOrdinals, name); ordinal != kOrdinals.end())
    return static_cast<Ordinal>(ordinal - kOrdinals.begin());
  if (name == "true" || name == "false") return scalar(Type::kPred, name == "true" ? 1 : 0);
  if (name == "warpSize" || name == "WARP_SZ") return scalar(Type::kS32, kWarpSize);
  if (name == "inf") return scalar(Type::kF32, from_double(Type::kF32, std::numeric_limits<double>::infinity()));
  if (name == "nan") return scalar(Type::kF32, from_double(Type::kF32, std::numeric_limits<double>::quiet_NaN()));
  return std::nullopt;
}

bool is_history(std::string_view name) {
  return name.starts_with('$') && name.find_first_not_of("0123456789", name.starts_with("$$") ? 2 : 1) == name.npos;
}

bool is_kernel_pointer(const Meaning& meaning) {
  const auto* variable = std::get_if<const ir::Variable*>(&meaning);
  return variable != nullptr && (*variable)->role == ir::Variable::Role::kKernelInput &&
         (*variable)->size == sizeof(uint64_t) && !isa::is_float((*variable)->type);
}

/// C++ turns a kernel's `__shared__ float tile[8]` into `_ZZ6kernelvE4tile`. Other kernels may have one too.
std::optional<Meaning> mangled(std::string_view name, Locals names, const ir::Function& function) {
  const std::string tail = fmt::format("{}{}", name.size(), name);
  std::erase_if(names, [&](const Locals::value_type& each) {
    const std::string& symbol = each.first;
    return !symbol.starts_with("_Z") ||
           !(symbol.ends_with('E' + tail) || symbol.ends_with(tail + 'E') || symbol == "_ZL" + tail);
  });
  if (names.size() > 1) {
    const auto mentions = first_mentions(function, nullptr);
    std::erase_if(
        names, [&](const Locals::value_type& each) { return first_mention(mentions, each.second) > mentions.size(); });
  }
  return names.size() == 1 ? std::optional(names.front().second) : std::nullopt;
}

[[noreturn]] void fail_to_find(std::string_view name, const Symbols& symbols, const NameContext& context) {
  const std::vector<const dwarf::Scope*> scopes = scopes_of(context);
  const std::vector<std::string> all = names_in_scope(symbols, context);
  const std::vector<std::string> own =
      scopes.empty() || name.starts_with('%') ? all : source_names_in(symbols, context);
  const std::string as_register = fmt::format("%{}", name);
  std::string_view guess = closest_spelling(name, std::vector<std::string_view>(own.begin(), own.end()));
  if (scopes.empty() && guess.empty())
    guess = closest_spelling(as_register, std::vector<std::string_view>(all.begin(), all.end()));
  if (!scopes.empty() && std::ranges::count(all, as_register) != 0) {
    throw BadInput(fmt::format("there is no '{}' in {}; for the register, write '{}'", name,
                               display_name(scopes.back()->symbol), as_register));
  }
  std::string message = fmt::format("there is no '{}' in {}", name,
                                    display_name(scopes.empty() ? context.function->name : scopes.back()->symbol));
  if (!guess.empty()) {
    message += fmt::format("; did you mean '{}'?", guess);
  } else if (!has_source_variables(*context.function->module) && !context.function->module->source_files.empty()) {
    message += context.function->module->is_for_debugging
                   ? "; the source's variables need libdw, and they are lost from a cubin that was not built under "
                     "'ptxrun exec'"
                   : "; the source's variables need a build with nvcc -G, clang -g or Numba's debug=True";
  }
  throw BadInput(message);
}

/// A variable of the PTX that was found by the name that it has in the source.
Meaning in_source_terms(const ir::Variable& variable) {
  const dwarf::Declarations& declarations = *ir::declarations_of(*variable.module);
  for (const dwarf::Scope& function : declarations.functions()) {
    for (const dwarf::SourceVariable* each : variables_within(function, true)) {
      if (each->locations.size() == 1 && each->locations.front().location.front().name == variable.name)
        return SourceName{each, variable.module};
    }
  }
  return &variable;
}

bool is_untyped_array(const Meaning& meaning) {
  const auto* variable = std::get_if<const ir::Variable*>(&meaning);
  return variable != nullptr && (*variable)->space == Space::kShared && (*variable)->size == 0;
}

}  // namespace

Locals locals_at(const ir::Function& function, const ir::Instruction* here) {
  Locals all;
  add_registers(all, function.registers, register_types(function, here));
  for (const ir::Variable& variable : function.variables) all.emplace_back(variable.name, &variable);

  const auto mentions = first_mentions(function, here);
  Locals visible;
  std::unordered_map<std::string_view, size_t> indexes;
  for (const auto& [name, meaning] : all) {
    const auto [index, is_new] = indexes.emplace(name, visible.size());
    if (is_new) visible.emplace_back(name, meaning);
    Meaning& chosen = visible[index->second].second;
    if (first_mention(mentions, meaning) < first_mention(mentions, chosen)) chosen = meaning;
  }
  return visible;
}

Meaning meaning_of(std::string_view name, const Symbols& symbols, const NameContext& context) {
  if (is_history(name) || symbols.variables.contains(name)) return SessionName{std::string(name)};
  // `%tid` is the special register even where another is called `tid`.
  if (isa::special_register_named(name) != nullptr) return *built_in(name);
  const ir::Function& function = *context.function;
  const bool is_global = name.starts_with("::");
  const bool is_marked = name.starts_with('$') || name.starts_with('%');
  const bool is_buffer = std::ranges::count(symbols.buffers, name.substr(is_global ? 2 : 0), &Buffer::name) != 0;
  if (!is_marked && !(is_global && is_buffer)) {
    if (auto meaning = source_meaning_of(name, symbols, context))
      return std::visit([](auto& each) { return Meaning(std::move(each)); }, *meaning);
    if (!is_buffer || context.instruction != nullptr) reject_out_of_scope(name, context);
  }
  // Where the source has names, a register needs its `%`, so that a variable that is missing is not taken for one.
  const bool is_in_source = !is_marked && scope_of(function) != nullptr;
  if (is_global) name.remove_prefix(2);
  Locals names = is_global ? Locals() : locals_at(function, context.instruction);
  std::ranges::move(module_names(symbols, function), std::back_inserter(names));

  const std::string bare(name.substr(is_marked ? 1 : 0));
  const std::string marked = is_in_source ? bare : '%' + bare;
  for (const std::string& spelling : {std::string(name), marked, bare}) {
    const auto declared = std::ranges::find(names, spelling, &Locals::value_type::first);
    const auto buffer = std::ranges::find(symbols.buffers, spelling, &Buffer::name);
    // A buffer is often named after the parameter that points to it, and says more.
    if (buffer != symbols.buffers.end() && (declared == names.end() || is_kernel_pointer(declared->second)))
      return BufferName{&*buffer};
    if (declared == names.end()) continue;
    if (is_in_source && is_untyped_array(declared->second))
      return UntypedArray{std::get<const ir::Variable*>(declared->second)};
    return declared->second;
  }
  for (const std::string& spelling : {marked, bare}) {
    std::optional<Meaning> meaning = built_in(spelling);
    if (!meaning) continue;
    if (auto* special = std::get_if<SpecialName>(&*meaning)) special->is_in_source = is_in_source;
    return *std::move(meaning);
  }
  std::optional<Meaning> meaning = mangled(name, std::move(names), function);
  if (!meaning) fail_to_find(name, symbols, context);
  const auto* variable = std::get_if<const ir::Variable*>(&*meaning);
  return variable != nullptr && has_source_variables(*(*variable)->module) ? in_source_terms(**variable)
                                                                           : *std::move(meaning);
}

std::vector<std::string> names_in_scope(const Symbols& symbols, const NameContext& context) {
  const ir::Function& function = *context.function;
  std::vector<std::string> names = {"%tid",    "%ntid", "%ctaid", "%nctaid",    "%laneid",
                                    "%warpid", "%smid", "%clock", "%clusterid", "%cluster_ctarank"};
  for (const auto& [alias, special] : kAliases) names.emplace_back(alias);
  names.insert(names.end(), kOrdinals.begin(), kOrdinals.end());
  for (const ir::Register& reg : function.registers) names.emplace_back(vector_name(reg));
  for (const ir::Variable& variable : function.variables) names.push_back(variable.name);
  for (const auto& [name, meaning] : module_names(symbols, function)) names.push_back(name);
  for (const Buffer& buffer : symbols.buffers) names.push_back(buffer.name);
  for (const auto& [name, value] : symbols.variables) names.push_back(name);
  std::ranges::move(source_names_in(symbols, context), std::back_inserter(names));
  std::ranges::sort(names);
  names.erase(std::unique(names.begin(), names.end()), names.end());
  return names;
}

}  // namespace ptxrun::debug
