// PTX holds DWARF as assembly text: `.b8 17` and `.b64 label`. This turns that into bytes.
#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "support/bytes.h"

namespace ptxrun::dwarf {

/// A place in a variable, by the variable's name in the PTX.
struct SymbolOffset {
  std::string_view symbol;
  uint32_t offset = 0;
};

/// The `.section`s of a module, with every name replaced by a value:
/// - a section's name, or a label in a section, by its offset in that section;
/// - a label in code by its offset in the module's text, so that ranges of code are ranges of text;
/// - a variable by an address of its own, which symbol_at() reads.
class Sections {
 public:
  /// `text` must outlive this. With a number in it that cannot be read, there are no sections.
  explicit Sections(std::string_view text);

  const std::map<std::string_view, Bytes>& by_name() const { return sections_; }
  std::optional<SymbolOffset> symbol_at(uint64_t address) const;
  /// An ELF file that holds them, which is the only form that libdw reads.
  Bytes as_elf() const;

 private:
  void assemble(std::string_view text);

  std::map<std::string_view, Bytes> sections_;
  std::vector<std::string_view> symbols_;
};

}  // namespace ptxrun::dwarf
