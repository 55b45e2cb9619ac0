#include <fmt/format.h>
#include <fmt/ranges.h>

#include <iostream>
#include <set>

#include "cli/cases.h"
#include "cli/output.h"
#include "interp/launch/inputs/contents.h"
#include "interp/launch/inputs/source_types.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun::cli {
namespace {

/// A kernel or function. One that is only in machine code has no signature.
struct ListedRoutine {
  SymbolKind kind;
  std::string_view symbol;
  std::optional<DeclaredSignature> signature;
};

/// With `only`, those that have that name.
std::vector<ListedRoutine> routines_in(const ModuleContents& module, const std::optional<Wanted>& only) {
  std::vector<ListedRoutine> routines;
  for (const PtxFile& file : module.files) {
    for (const PtxSymbol& each : symbols_in(file.clean_text())) {
      if (each.is_defined && each.kind != SymbolKind::kVariable)
        routines.push_back({each.kind, each.name, signature_of(each)});
    }
  }
  for (const std::string& name : module.machine_code_kernels) routines.push_back({SymbolKind::kKernel, name, {}});
  std::erase_if(routines, [&](const ListedRoutine& each) {
    return only && (each.kind != only->kind || symbols_named(only->name, {&each.symbol, 1}).empty());
  });
  std::ranges::stable_sort(routines, {}, &ListedRoutine::kind);
  return routines;
}

/// The names that a compiler makes up say nothing, and are left out.
std::string parameters_as_text(std::span<const DeclaredParameter> parameters, std::string_view symbol) {
  std::vector<std::string> texts;
  for (const auto& [name, type, count] : parameters) {
    const bool is_made_up = name.starts_with(fmt::format("{}_param_", symbol)) || name.starts_with("func_retval");
    texts.push_back(
        fmt::format("{}{}{}", type, count != 0 ? fmt::format("[{}]", count) : "", is_made_up ? "" : " " + name));
  }
  return fmt::to_string(fmt::join(texts, ", "));
}

void print_module(const ModuleContents& module, std::span<const ListedRoutine> routines) {
  std::vector<std::string> code;
  if (!module.ptx_targets.empty()) code.push_back(fmt::format("PTX for {}", fmt::join(module.ptx_targets, ", ")));
  if (!module.machine_code_targets.empty())
    code.push_back(fmt::format("machine code for {}", fmt::join(module.machine_code_targets, ", ")));
  std::cout << fmt::format("{}{}: {}{}\n", module.name, module.source.empty() ? "" : " (" + module.source + ")",
                           code.empty() ? "no target" : fmt::to_string(fmt::join(code, "; ")),
                           module.why_unusable.empty() ? "" : "; ptxrun cannot run it");
  if (routines.empty())
    std::cout << "  no kernels or functions; a template has no code until it is used, or named in --kernel\n";
  for (const auto& [kind, symbol, signature] : routines) {
    std::string declared(symbol);
    if (signature) declared += "(" + parameters_as_text(signature->inputs, symbol) + ")";
    if (signature && !signature->results.empty()) declared += " -> " + parameters_as_text(signature->results, symbol);
    const std::string plain = demangled(symbol);
    std::cout << fmt::format("  {} {}{}\n", name_of(kind), plain != symbol ? plain + "\n    " : "", declared);
  }
}

Json parameters_as_json(std::span<const DeclaredParameter> parameters, std::span<const std::string> source_types) {
  Json list = Json::array();
  for (const auto& [name, type, count] : parameters) {
    const std::optional<isa::Type> element = isa::type_named(type);
    Json parameter = {{"name", name},
                      {"type", type},
                      {"size", (element ? isa::bytes_of(*element) : 8) * std::max<uint64_t>(count, 1)}};
    if (source_types.size() == parameters.size()) parameter["source_type"] = source_types[list.size()];
    list.push_back(std::move(parameter));
  }
  return list;
}

Json module_as_json(const ModuleContents& module, std::span<const ListedRoutine> routines) {
  Json described = {{"name", module.name},
                    {"module", std::max<size_t>(module.number, 1)},
                    {"source", module.source},
                    {"ptx", module.ptx_targets},
                    {"machine_code", module.machine_code_targets},
                    {"runs", module.why_unusable.empty()},
                    {"kernels", Json::array()},
                    {"functions", Json::array()}};
  if (!module.why_unusable.empty()) described["reason"] = module.why_unusable;
  for (const auto& [kind, symbol, signature] : routines) {
    Json routine = {{"name", symbol}, {"source_name", demangled(symbol)}};
    if (signature) routine["parameters"] = parameters_as_json(signature->inputs, parameter_types_in(demangled(symbol)));
    if (signature && kind == SymbolKind::kFunction) routine["results"] = parameters_as_json(signature->results, {});
    described[kind == SymbolKind::kKernel ? "kernels" : "functions"].push_back(std::move(routine));
  }
  return described;
}

/// Shows each module as it is found, since a large library takes a while.
class Lister {
 public:
  explicit Lister(const Flags& flags) : flags_(flags) {}

  void add(const ModuleContents& module, const std::optional<Wanted>& only) {
    std::vector<ListedRoutine> routines = routines_in(module, only);
    if (routines.empty() && module.ptx_targets.empty() && module.machine_code_targets.empty() && !module.files.empty())
      throw BadInput(fmt::format("{} is not PTX, CUDA source, or a binary with device code", module.name));
    // What the linker made of relocatable modules has their kernels again, as machine code.
    if (module.number <= 1) symbols_with_ptx_.clear();
    std::erase_if(routines, [&](const ListedRoutine& each) {
      return !each.signature && symbols_with_ptx_.contains(each.symbol);
    });
    for (const ListedRoutine& each : routines) {
      if (module.why_unusable.empty()) symbols_with_ptx_.emplace(each.symbol);
    }
    // A program has modules with nothing in them, from its linker and from its files of host code.
    if (routines.empty() && !flags_.list.prints_ptx && (only || module.number != 0) && flags_.module == 0) return;
    if (advice_.empty() && !module.why_unusable.empty()) advice_ = module.name + ": " + module.why_unusable;
    has_any_ = true;
    if (flags_.list.prints_ptx) {
      ptx_.insert(ptx_.end(), module.files.begin(), module.files.end());
      if (ptx_.size() > 1) print_ptx(true);
    } else if (flags_.json) {
      modules_.push_back(module_as_json(module, routines));
    } else {
      print_module(module, routines);
    }
  }

  void finish() {
    if (flags_.list.prints_ptx && ptx_.empty() && !has_titles_) throw BadInput("there is no PTX: " + advice_);
    print_ptx(has_titles_);
    if (!has_any_ && (flags_.kernel || flags_.list.function))
      throw BadInput("nothing has that name; leave it out to list all");
    if (flags_.json) return print_json({{"status", "ok"}, {"modules", modules_}});
    if (!has_any_) std::cout << "no kernels or functions\n";
    if (!advice_.empty() && !flags_.list.prints_ptx) std::cerr << "ptxrun: " << advice_ << '\n';
  }

 private:
  /// A single module has no title, so that its lines have the numbers that messages give.
  void print_ptx(bool has_titles) {
    has_titles_ = has_titles;
    for (const PtxFile& file : std::exchange(ptx_, {}))
      std::cout << (has_titles ? "// " + file.name + "\n" : "") << file.clean_text()
                << (file.clean_text().ends_with('\n') ? "" : "\n");
  }

  const Flags& flags_;
  Json modules_ = Json::array();
  std::vector<PtxFile> ptx_;
  std::set<std::string, std::less<>> symbols_with_ptx_;
  std::string advice_;
  bool has_titles_ = false;
  bool has_any_ = false;
};

}  // namespace

ExitStatus list(const Flags& flags) {
  Lister lister(flags);
  const InputOptions options = input_options_for(flags);
  if (!flags.kernel && !flags.list.function) {
    for (const std::string& file : flags.inputs) {
      for_each_module(InputFile(file), options, flags.list.prints_ptx ? Inventory::kAllPtx : Inventory::kEverything,
                      [&](const ModuleContents& module) { lister.add(module, std::nullopt); });
    }
  } else {
    Wanted wanted{flags.kernel ? SymbolKind::kKernel : SymbolKind::kFunction,
                  flags.kernel.value_or(flags.list.function.value_or(""))};
    std::vector<InputFile> inputs;
    inputs.reserve(flags.inputs.size());
    for (const std::string& file : flags.inputs) inputs.emplace_back(file);
    Selection code = select_code(std::move(inputs), wanted, options);
    wanted.name = code.symbol;
    for (PtxFile& file : code.files) {
      ModuleContents module{.name = file.name, .ptx_targets = {std::string(target_in(file.clean_text()))}};
      module.files.push_back(std::move(file));
      lister.add(module, wanted);
    }
  }
  lister.finish();
  return kFine;
}

}  // namespace ptxrun::cli
