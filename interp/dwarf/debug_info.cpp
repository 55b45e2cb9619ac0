#include "interp/dwarf/debug_info.h"

#include <mutex>

#include "interp/dwarf/libdw.h"

namespace ptxrun::dwarf {
namespace {

/// Calls `visit` for the entries of every unit, parents first. A broken list of siblings just ends.
void for_each_entry(Dwarf* dwarf, const auto& visit) {
  Dwarf_Die root;
  for (Dwarf_CU* unit = nullptr;
       PTXRUN_DW(dwarf_get_units)(dwarf, unit, &unit, nullptr, nullptr, &root, nullptr) == 0;) {
    // libdw clears the entry of a unit whose version it does not know.
    if (root.addr == nullptr) continue;
    const void* last = nullptr;
    for (std::vector<Dwarf_Die> pending = {root}; !pending.empty();) {
      Dwarf_Die entry = pending.back();
      pending.pop_back();
      // A wrong DW_AT_sibling could lead to the same entries again and again.
      if (!std::less<const void*>()(last, entry.addr)) continue;
      last = entry.addr;
      visit(entry);
      Dwarf_Die next;
      if (PTXRUN_DW(dwarf_siblingof)(&entry, &next) == 0) pending.push_back(next);
      if (PTXRUN_DW(dwarf_child)(&entry, &next) == 0) pending.push_back(next);
    }
  }
}

struct SymbolAddress {
  uint64_t address = 0;
  uint64_t member_offset = 0;
};

/// Zeros unless its location is an address plus constants, of which the first is part of the address.
SymbolAddress address_of(Dwarf_Die& variable) {
  Dwarf_Attribute attribute;
  Dwarf_Op* operations = nullptr;
  size_t count = 0;
  if (PTXRUN_DW(dwarf_attr)(&variable, DW_AT_location, &attribute) == nullptr ||
      PTXRUN_DW(dwarf_getlocation)(&attribute, &operations, &count) != 0)
    return {};
  SymbolAddress location;
  for (size_t i = 0; i < count; ++i) {
    if (operations[i].atom != (i == 0 ? DW_OP_addr : DW_OP_plus_uconst)) return {};
    (i < 2 ? location.address : location.member_offset) += operations[i].number;
  }
  return location;
}

/// Zero if it is unknown.
uint64_t size_of(Dwarf_Die& variable) {
  Dwarf_Attribute attribute;
  Dwarf_Die type;
  Dwarf_Word size = 0;
  const bool is_known = PTXRUN_DW(dwarf_attr_integrate)(&variable, DW_AT_type, &attribute) != nullptr &&
                        PTXRUN_DW(dwarf_formref_die)(&attribute, &type) != nullptr &&
                        PTXRUN_DW(dwarf_aggregate_size)(&type, &size) == 0;
  return is_known ? size : 0;
}

}  // namespace

std::shared_ptr<const DebugInfo> DebugInfo::of(const Source& source) {
  static std::mutex mutex;
  static auto& held = *new std::map<const Source*, std::weak_ptr<const DebugInfo>>;  // Kernels may run during exit.
  const std::scoped_lock lock(mutex);
  std::erase_if(held, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<const DebugInfo> info = held[&source].lock();
  if (info == nullptr) held[&source] = info = std::make_shared<const DebugInfo>(source.text());
  return info;
}

DebugInfo::DebugInfo(std::string_view text) : sections_(text) {
  if (!sections_.by_name().contains(".debug_info") || libdw() == nullptr) return;
  file_ = sections_.as_elf();
  PTXRUN_DW(elf_version)(EV_CURRENT);
  elf_ = {PTXRUN_DW(elf_memory)(reinterpret_cast<char*>(file_.data()), file_.size()), PTXRUN_DW(elf_end)};
  if (elf_ == nullptr) return;
  dwarf_ = {PTXRUN_DW(dwarf_begin_elf)(elf_.get(), DWARF_C_READ, nullptr), PTXRUN_DW(dwarf_end)};
  if (dwarf_ != nullptr) find_variables();
}

void DebugInfo::find_variables() {
  for_each_entry(dwarf_.get(), [&](Dwarf_Die& entry) {
    const int tag = PTXRUN_DW(dwarf_tag)(&entry);
    if (tag != DW_TAG_variable && tag != DW_TAG_formal_parameter) return;
    const SymbolAddress location = address_of(entry);
    const std::optional<SymbolOffset> place = sections_.symbol_at(location.address);
    const uint64_t size = place ? size_of(entry) : 0;
    if (size == 0) return;
    const char* const name = PTXRUN_DW(dwarf_diename)(&entry);
    variables_[place->symbol].push_back({name != nullptr ? name : "", place->offset, size, location.member_offset});
  });
}

std::span<const Variable> DebugInfo::variables_in(std::string_view symbol) const {
  const auto found = variables_.find(symbol);
  return found != variables_.end() ? found->second : std::span<const Variable>();
}

}  // namespace ptxrun::dwarf
