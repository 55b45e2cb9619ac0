// Which line of the source each line of a cubin's PTX came from. One line table leads from the addresses of the machine
// code to the source, and another from those addresses to the PTX, so the machine code itself is never read.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "interp/launch/inputs/line_tables.h"

namespace ptxrun::cubin {

/// A line of the source, as one inlined copy of its function has it. Equal places are one object.
struct Place {
  std::string_view file;
  uint32_t line = 0;
  const Place* inlined_at = nullptr;
  uint32_t callee = 0;  ///< As in LineRow.

  auto operator<=>(const Place&) const = default;
};

/// What the tables say of one machine instruction.
struct Sighting {
  uint32_t ptx_line = 0;
  const Place* place = nullptr;
  /// The source's table has no row for it. Then it has the innermost line of the instruction before it, but perhaps
  /// in another inlined copy, or else the PTX gave it no line at all.
  bool is_inherited = false;
};

class SourceMap {
 public:
  /// Throws BadInput if the tables are damaged.
  explicit SourceMap(std::span<const elf::Section> sections);
  SourceMap(const SourceMap&) = delete;
  SourceMap& operator=(const SourceMap&) = delete;

  /// Those of the PTX in the section of this name, in the order of its lines.
  std::span<const Sighting> sightings_in(std::string_view section) const;

 private:
  /// By row, and null where the table cannot be trusted.
  std::vector<const Place*> places_of(const LineSequence& sequence, const LineTable& table);
  void join(const LineSequence& to_ptx, const LineSequence& to_source, const LineTable& table,
            std::vector<Sighting>& sightings);

  std::vector<LineTable> source_tables_;
  std::set<Place> places_;
  std::map<std::string, std::vector<Sighting>, std::less<>> sightings_;
};

/// The name of the section with a cubin's PTX. In code that can be linked, a number follows it.
constexpr std::string_view kPtxSection = ".nv_debug_ptx_txt";

}  // namespace ptxrun::cubin
