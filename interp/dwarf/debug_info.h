// What the DWARF in a module says of the source, as `nvcc -G` and `clang -g` write it.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "grammar/source.h"
#include "interp/dwarf/sections.h"

struct Dwarf;
struct Elf;

namespace ptxrun::dwarf {

/// A variable or parameter of the source that lies whole in one variable of the PTX.
struct Variable {
  std::string name;  ///< Empty for an anonymous union.
  uint64_t offset = 0;
  uint64_t size = 0;
  /// For a structured binding, `offset` is that of the whole structure, and this is the rest of the way.
  uint64_t member_offset = 0;
};

/// It holds what could be read: nothing if the module has no DWARF, if that is broken, or if libdw is not installed.
class DebugInfo {
 public:
  /// Reads the source, unless an earlier result for it is still held. The source must outlive the result.
  static std::shared_ptr<const DebugInfo> of(const Source& source);

  explicit DebugInfo(std::string_view text);

  /// The source's variables in the PTX variable of this name, such as `__local_depot0`. They may overlap.
  std::span<const Variable> variables_in(std::string_view symbol) const;
  /// For libdw. Null if nothing could be read.
  Dwarf* handle() const { return dwarf_.get(); }
  const Sections& sections() const { return sections_; }

 private:
  void find_variables();

  Sections sections_;
  Bytes file_;
  std::unique_ptr<Elf, int (*)(Elf*)> elf_ = {nullptr, nullptr};
  std::unique_ptr<Dwarf, int (*)(Dwarf*)> dwarf_ = {nullptr, nullptr};
  std::unordered_map<std::string_view, std::vector<Variable>> variables_;
};

}  // namespace ptxrun::dwarf
