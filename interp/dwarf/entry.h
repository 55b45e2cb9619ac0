#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "interp/dwarf/libdw.h"

namespace ptxrun::dwarf {

/// A debugging information entry. It takes the attributes that it lacks from its abstract origin or its declaration,
/// except through own().
class Entry {
 public:
  explicit Entry(const Dwarf_Die& die) : die_(die) {}
  /// The root of each unit.
  static std::vector<Entry> roots_of(Dwarf* dwarf);

  /// It tells entries apart.
  const void* identity() const { return die_.addr; }
  int tag() const { return PTXRUN_DW(dwarf_tag)(&die_); }
  /// A broken list just ends.
  std::vector<Entry> children() const;

  std::optional<Dwarf_Attribute> attribute(unsigned name) const;
  std::optional<Dwarf_Attribute> own(unsigned name) const;
  std::optional<Entry> reference(unsigned name) const;
  std::optional<uint64_t> number(unsigned name) const;
  std::string_view text(unsigned name) const;
  std::string_view name() const { return text(DW_AT_name); }
  /// The mangled name, if it has one.
  std::string_view symbol() const;
  /// The beginning and the end of each piece of its code.
  std::vector<std::pair<uint64_t, uint64_t>> ranges() const;

 private:
  mutable Dwarf_Die die_;  ///< libdw caches its abbreviation here.
};

}  // namespace ptxrun::dwarf
