#include "interp/launch/inputs/binary_selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <set>

#include "grammar/lexer.h"
#include "interp/launch/gpu_choice.h"
#include "interp/launch/inputs/binary_modules.h"
#include "support/errors.h"
#include "support/source_names.h"

namespace ptxrun {
namespace {

/// A module's PTX, with what it declares.
struct UnpackedModule {
  UnpackedModule(const BinaryModule* packed, EmbeddedPtx found) : module(packed), ptx(std::move(found)) {
    for (const PtxFile& file : ptx.files) std::ranges::copy(symbols_in(file.clean_text()), std::back_inserter(symbols));
  }

  const PtxSymbol* definition_of(std::string_view name) const {
    const auto found =
        std::ranges::find_if(symbols, [&](const auto& each) { return each.is_defined && each.name == name; });
    return found != symbols.end() ? &*found : nullptr;
  }

  bool runs_on(const isa::Profile* gpu) const {
    return std::ranges::all_of(ptx.files, [&](const PtxFile& file) { return gpu->loads(architecture_of(file)); });
  }

  const BinaryModule* module;  ///< Null for the files that were not in a binary.
  EmbeddedPtx ptx;
  std::vector<PtxSymbol> symbols;
};

/// A part of a name in C++ that every symbol for that name contains: "fill" for "ns::fill<4>(int*)".
std::string_view identifier_in(std::string_view name) {
  if (contains(name, "operator") || contains(name, "anonymous") || contains(name, "~")) return "";
  name = trim(name.substr(0, name.find_first_of("<([")));
  return name.substr(name.find_last_of(": *&") + 1);
}

/// The next token of a function that does not depend on what else is in its translation unit.
std::string_view next_own_token(syntax::Lexer& lexer, bool& is_in_location) {
  for (syntax::Token token = lexer.next_token();; token = lexer.next_token()) {
    const std::string_view word = token.text;
    const bool goes_on = token.kind == syntax::Token::Kind::kInteger || word.starts_with("$L__info") ||
                         is_one_of(word, {",", "+", "function_name", "inlined_at"});
    is_in_location = word == ".loc" || (is_in_location && goes_on);
    if (is_in_location || is_one_of(word, {".visible", ".weak"})) continue;
    // The compiler numbers these through the whole unit. A label also has a number within its function.
    if (word.starts_with("$L__BB")) return word.substr(word.rfind('_'));
    for (const std::string_view prefix : {"$", "__local_depot", "prototype_", "__unnamed_"}) {
      if (word.starts_with(prefix)) return prefix;
    }
    return word;
  }
}

/// Each unit that uses a template has a copy of it, but static functions may share only their name.
bool is_same_code(std::string_view a, std::string_view b) {
  syntax::Lexer left(a);
  syntax::Lexer right(b);
  bool is_left_in_location = false;
  bool is_right_in_location = false;
  while (true) {
    const std::string_view token = next_own_token(left, is_left_in_location);
    if (token != next_own_token(right, is_right_in_location)) return false;
    if (token.empty()) return true;
  }
}

/// Keeps only the modules that may matter, since all those of a large library would take gigabytes.
class ModuleSearch {
 public:
  ModuleSearch(std::vector<BinaryModule> modules, std::vector<PtxFile> files, const Wanted& wanted,
               const isa::Profile* gpu)
      : modules_(std::move(modules)), wanted_(wanted), gpu_(gpu), given_(nullptr, {std::move(files)}) {}

  /// Returns the symbol, and makes the module that defines it the first to be linked.
  std::string choose() {
    const std::vector<std::string_view> names = names_containing(identifier_in(wanted_.name), wanted_.name.empty());
    const std::vector<std::string_view> found = symbols_named(wanted_.name, names);
    if (found.empty() || (wanted_.name.empty() && found.size() > 1)) explain_absence();
    const std::string_view symbol = choose_symbol(wanted_.name, names, name_of(wanted_.kind));
    if (given_.definition_of(symbol) != nullptr) return std::string(symbol);
    if (gpu_ == nullptr) gpu_ = first_gpu_with(symbol);
    std::string homes;
    bool differ = false;
    const bool has_definition_for_gpu = defines_for(gpu_, symbol);
    for (const UnpackedModule& each : unpacked_) {
      const PtxSymbol* const definition = each.definition_of(symbol);
      if (definition == nullptr || (!each.runs_on(gpu_) && has_definition_for_gpu)) continue;
      if (linked_.empty()) linked_.push_back(&each);
      differ |= !is_same_code(definition->text, linked_.front()->definition_of(symbol)->text);
      homes += "\n  " + each.module->name();
    }
    if (differ) {
      throw BadInput(
          fmt::format("these modules define {} differently; choose one with --module:{}", demangled(symbol), homes));
    }
    return std::string(symbol);
  }

  /// As a linker takes the members of a library, this takes each module that defines a name that is still undefined.
  void link(std::span<const BinaryModule> candidates) {
    const bool takes_all = wanted_.links_all && (linked_.empty() || linked_.front()->module->is_relocatable);
    for (bool has_grown = true; has_grown;) {
      has_grown = false;
      std::set<std::string_view> undefined = undefined_names();
      for (const BinaryModule& module : candidates) {
        const auto is_it = [&](const UnpackedModule* each) { return each->module->name() == module.name(); };
        if (!module.is_relocatable || (undefined.empty() && !takes_all) || std::ranges::any_of(linked_, is_it))
          continue;
        const UnpackedModule& unpacked = unpacked_.emplace_back(&module, module.ptx(gpu_));
        const auto is_needed = [&](const PtxSymbol& each) {
          return each.is_defined && each.is_external && undefined.contains(each.name);
        };
        if (!takes_all && std::ranges::none_of(unpacked.symbols, is_needed)) {
          unpacked_.pop_back();
          continue;
        }
        linked_.push_back(&unpacked);
        undefined = undefined_names();
        has_grown = true;
      }
    }
  }

  std::vector<PtxFile> files(const InputOptions& options) const {
    std::vector<PtxFile> all = given_.ptx.files;
    for (const UnpackedModule* each : linked_) {
      std::ranges::copy(
          each->ptx.is_from_cubin ? each->module->ptx(gpu_, SourceLines::kRecovered).files : each->ptx.files,
          std::back_inserter(all));
    }
    if (options.warn && !linked_.empty() && !linked_.front()->ptx.mismatch.empty())
      options.warn(linked_.front()->ptx.mismatch);
    return all;
  }

 private:
  static constexpr size_t kMostListed = 40;

  bool defines_for(const isa::Profile* gpu, std::string_view symbol) const {
    return std::ranges::any_of(unpacked_, [&](const UnpackedModule& each) {
      return each.definition_of(symbol) != nullptr && each.runs_on(gpu);
    });
  }

  const isa::Profile* first_gpu_with(std::string_view symbol) const {
    const std::vector<const isa::Profile*> gpus = gpus_to_try(nullptr);
    const auto found = std::ranges::find_if(gpus, [&](const isa::Profile* gpu) { return defines_for(gpu, symbol); });
    return found != gpus.end() ? *found : gpus.front();
  }

  std::vector<std::string_view> names_containing(std::string_view part, bool is_for_listing) {
    unpacked_.clear();
    std::vector<std::string_view> names = names_defined(given_.symbols, wanted_.kind);
    for (const BinaryModule& module : modules_) {
      if (is_for_listing && symbols_named("", names).size() > kMostListed) break;
      EmbeddedPtx ptx = module.ptx(gpu_);
      has_ptx_ |= !ptx.files.empty();
      if (std::ranges::none_of(ptx.files, [&](const PtxFile& file) { return contains(file.text, part); })) continue;
      for (const std::string_view name :
           names_defined(unpacked_.emplace_back(&module, std::move(ptx)).symbols, wanted_.kind)) {
        if (contains(name, part)) names.push_back(name);
      }
    }
    return names;
  }

  void explain_absence() {
    if (!has_ptx_ && given_.ptx.files.empty()) refuse_binary(modules_, gpu_);
    for (const BinaryModule& module : modules_) {
      if (wanted_.kind != SymbolKind::kKernel || wanted_.name.empty()) break;
      const std::vector<std::string> kernels = module.machine_code_kernels(gpu_);
      const std::vector<std::string_view> names(kernels.begin(), kernels.end());
      if (!symbols_named(wanted_.name, names).empty() && module.ptx(gpu_).files.empty())
        refuse_module(module, fmt::format("'{}' is in {}, which", wanted_.name, module.name()), gpu_);
    }
    const std::vector<std::string_view> names = names_containing("", true);
    if (names.empty() && wanted_.kind == SymbolKind::kFunction)
      throw BadInput(
          "there is no function; the compiler has inlined them all, so give the source in place of the binary");
    if (symbols_named("", names).size() <= kMostListed) choose_symbol(wanted_.name, names, name_of(wanted_.kind));
    const std::string_view kind = name_of(wanted_.kind);
    throw BadInput(wanted_.name.empty() ? fmt::format("choose a {}; 'ptxrun list' shows them", kind)
                                        : fmt::format("there is no {} '{}'; 'ptxrun list' shows those that there are",
                                                      kind, wanted_.name));
  }

  std::set<std::string_view> undefined_names() const {
    std::vector<const UnpackedModule*> all = linked_;
    all.push_back(&given_);
    std::set<std::string_view> names;
    for (const bool are_defined : {false, true}) {
      for (const UnpackedModule* module : all) {
        for (const PtxSymbol& each : module->symbols) {
          if (!each.is_external || each.is_defined != are_defined) continue;
          if (are_defined) {
            names.erase(each.name);
          } else if (!is_one_of(each.name, {"vprintf", "malloc", "free", "__assertfail"})) {
            names.insert(each.name);
          }
        }
      }
    }
    return names;
  }

  std::vector<BinaryModule> modules_;
  const Wanted& wanted_;
  const isa::Profile* gpu_;  ///< Null until the user or the symbol has chosen one.
  UnpackedModule given_;
  std::deque<UnpackedModule> unpacked_;
  std::vector<const UnpackedModule*> linked_;
  bool has_ptx_ = false;
};

}  // namespace

void select_from_binaries(std::span<const InputFile* const> binaries, const Wanted& wanted, const InputOptions& options,
                          Selection& selection) {
  std::vector<BinaryModule> searched;
  std::vector<BinaryModule> all;
  for (const InputFile* file : binaries) {
    // The number is of a module in the first binary. Later ones only serve for linking.
    if (options.module == 0 || searched.empty())
      std::ranges::move(modules_in_binary(*file, options.module), std::back_inserter(searched));
    std::ranges::move(modules_in_binary(*file, 0), std::back_inserter(all));
  }
  ModuleSearch search(std::move(searched), std::move(selection.files), wanted, options.gpu);
  if (!wanted.name.empty() || !wanted.links_all) selection.symbol = search.choose();
  search.link(all);
  selection.files = search.files(options);
}

}  // namespace ptxrun
