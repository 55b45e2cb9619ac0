// What a module declares, found without parsing. This works for PTX of any version and target, but means something only
// if that PTX is valid.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "interp/launch/launch.h"

namespace ptxrun {

enum class SymbolKind : uint8_t { kKernel, kFunction, kVariable };
/// "kernel", "function" or "variable".
std::string_view name_of(SymbolKind kind);

struct PtxSymbol {
  SymbolKind kind = SymbolKind::kKernel;
  std::string_view name;
  std::string_view text;  ///< The whole declaration, with a function's body.
  bool is_defined = false;
  bool is_external = false;  ///< It is .visible, .weak, .common or .extern.
};

/// The views are of `text`.
std::vector<PtxSymbol> symbols_in(std::string_view text);
/// The names of the definitions of one kind.
std::vector<std::string_view> names_defined(std::span<const PtxSymbol> symbols, SymbolKind kind);

struct DeclaredParameter {
  std::string name;
  std::string type;    ///< As in "u64".
  uint64_t count = 0;  ///< The elements of an array or a vector; zero for a scalar.
};

struct DeclaredSignature {
  std::vector<DeclaredParameter> results;
  std::vector<DeclaredParameter> inputs;
};

DeclaredSignature signature_of(const PtxSymbol& function);

/// As in "sm_90a"; empty if there is no .target.
std::string_view target_in(std::string_view text);
/// That of its `.target`. If there is no such target, any GPU loads this one, and the checker reports it.
isa::Architecture architecture_of(const PtxFile& file);

}  // namespace ptxrun
