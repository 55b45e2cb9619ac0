#include "interp/dwarf/entry.h"

#include <functional>

namespace ptxrun::dwarf {

std::vector<Entry> Entry::roots_of(Dwarf* dwarf) {
  std::vector<Entry> roots;
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       PTXRUN_DW(dwarf_get_units)(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    // libdw clears the entry of a unit whose version it does not know.
    if (root.addr != nullptr) roots.emplace_back(root);
  }
  return roots;
}

std::vector<Entry> Entry::children() const {
  std::vector<Entry> all;
  const void* last = die_.addr;
  Dwarf_Die child;
  // A wrong DW_AT_sibling could lead to the same entries again and again.
  for (int status = PTXRUN_DW(dwarf_child)(&die_, &child); status == 0 && std::less<const void*>()(last, child.addr);
       status = PTXRUN_DW(dwarf_siblingof)(&child, &child)) {
    all.emplace_back(child);
    last = child.addr;
  }
  return all;
}

std::optional<Dwarf_Attribute> Entry::attribute(unsigned name) const {
  Dwarf_Attribute found;
  return PTXRUN_DW(dwarf_attr_integrate)(&die_, name, &found) != nullptr ? std::optional(found) : std::nullopt;
}

std::optional<Dwarf_Attribute> Entry::own(unsigned name) const {
  Dwarf_Attribute found;
  return PTXRUN_DW(dwarf_attr)(&die_, name, &found) != nullptr ? std::optional(found) : std::nullopt;
}

std::optional<Entry> Entry::reference(unsigned name) const {
  std::optional<Dwarf_Attribute> found = attribute(name);
  Dwarf_Die other;
  if (!found || PTXRUN_DW(dwarf_formref_die)(&*found, &other) == nullptr) return std::nullopt;
  return Entry(other);
}

std::optional<uint64_t> Entry::number(unsigned name) const {
  std::optional<Dwarf_Attribute> found = attribute(name);
  Dwarf_Word value = 0;
  if (!found || PTXRUN_DW(dwarf_formudata)(&*found, &value) != 0) return std::nullopt;
  return value;
}

std::string_view Entry::text(unsigned name) const {
  std::optional<Dwarf_Attribute> found = attribute(name);
  const char* const value = found ? PTXRUN_DW(dwarf_formstring)(&*found) : nullptr;
  return value != nullptr ? value : "";
}

std::string_view Entry::symbol() const {
  const std::string_view standard = text(DW_AT_linkage_name);
  return standard.empty() ? text(DW_AT_MIPS_linkage_name) : standard;
}

std::vector<std::pair<uint64_t, uint64_t>> Entry::ranges() const {
  std::vector<std::pair<uint64_t, uint64_t>> all;
  Dwarf_Addr base = 0;
  Dwarf_Addr begin = 0;
  Dwarf_Addr end = 0;
  for (ptrdiff_t next = 0; (next = PTXRUN_DW(dwarf_ranges)(&die_, next, &base, &begin, &end)) > 0;)
    all.emplace_back(begin, end);
  return all;
}

}  // namespace ptxrun::dwarf
