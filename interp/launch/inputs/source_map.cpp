#include "interp/launch/inputs/source_map.h"

#include <algorithm>

#include "support/errors.h"

namespace ptxrun::cubin {

SourceMap::SourceMap(std::span<const elf::Section> sections) : source_tables_(line_tables_in(sections, ".debug_line")) {
  std::multimap<uint32_t, std::pair<const LineSequence*, const LineTable*>> by_symbol;
  for (const LineTable& table : source_tables_) {
    for (const LineSequence& sequence : table.sequences) by_symbol.insert({sequence.symbol, {&sequence, &table}});
  }
  if (by_symbol.empty()) return;
  for (const LineTable& table : line_tables_in(sections, ".nv_debug_line_sass")) {
    std::vector<Sighting>& sightings = sightings_[table.files.empty() ? std::string(kPtxSection) : table.files.front()];
    for (const LineSequence& sequence : table.sequences) {
      // Where several files define a function, nothing tells which of them the linker took.
      if (sequence.symbol == 0 || by_symbol.count(sequence.symbol) != 1) continue;
      const auto [to_source, source_table] = by_symbol.find(sequence.symbol)->second;
      join(sequence, *to_source, *source_table, sightings);
    }
  }
  for (auto& [section, sightings] : sightings_) std::ranges::sort(sightings, {}, &Sighting::ptx_line);
}

std::vector<const Place*> SourceMap::places_of(const LineSequence& sequence, const LineTable& table) {
  const std::vector<LineRow>& rows = sequence.rows;
  std::vector<const Place*> places(rows.size() - 1);
  // ptxas may miscount the rows, but the row of a call always comes just before the first that refers to it.
  std::map<uint32_t, const Place*> calls;
  for (size_t i = 0; i < places.size(); ++i) {
    const LineRow& row = rows[i];
    if (row.file - 1 >= table.files.size()) throw BadInput("a line table names a file that it lacks");
    const bool shares_address = i > 0 && rows[i - 1].address == row.address;
    if (row.call != 0) {
      const Place* const call = calls.try_emplace(row.call, shares_address ? places[i - 1] : nullptr).first->second;
      if (call != nullptr) places[i] = &*places_.insert({table.files[row.file - 1], row.line, call, row.callee}).first;
    } else if (i != 1 || !shares_address || rows[0].line != row.line) {
      // A function that starts with inlined code has that line twice, without the calls.
      places[i] = &*places_.insert({table.files[row.file - 1], row.line}).first;
    }
  }
  return places;
}

void SourceMap::join(const LineSequence& to_ptx, const LineSequence& to_source, const LineTable& table,
                     std::vector<Sighting>& sightings) {
  const std::vector<const Place*> places = places_of(to_source, table);
  for (size_t i = 0; i + 1 < to_ptx.rows.size(); ++i) {
    // Of the rows with one address, only the last is that of the instruction.
    const LineRow& row = to_ptx.rows[i];
    if (row.address == to_ptx.rows[i + 1].address) continue;
    const auto after = std::ranges::upper_bound(to_source.rows, row.address, {}, &LineRow::address);
    const auto index = static_cast<size_t>(after - to_source.rows.begin()) - 1;
    if (index < places.size() && places[index] != nullptr)
      sightings.push_back({row.line, places[index], to_source.rows[index].address != row.address});
  }
}

std::span<const Sighting> SourceMap::sightings_in(std::string_view section) const {
  const auto found = sightings_.find(section);
  return found != sightings_.end() ? found->second : std::span<const Sighting>();
}

}  // namespace ptxrun::cubin
