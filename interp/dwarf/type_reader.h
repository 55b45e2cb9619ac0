#pragma once

#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "interp/dwarf/entry.h"
#include "interp/dwarf/source_type.h"

namespace ptxrun::dwarf {

/// The namespaces and classes around entries, as in "geo::Vec::", by Entry::identity().
using Prefixes = std::unordered_map<const void*, std::string>;

/// An entry's name with its scopes. nvcc has no entries for scopes, and mangles some names instead.
std::string qualified_name_of(const Entry& entry, const Prefixes& prefixes);
/// A symbol as the source would name it, without anonymous namespaces.
std::string source_name_of(std::string_view symbol);

/// Makes a SourceType of each entry that it is asked for.
class TypeReader {
 public:
  TypeReader(std::deque<SourceType>& types, const Prefixes& prefixes)
      : types_(types), prefixes_(prefixes), void_(types.emplace_back()) {}

  /// Records have no members until finish().
  const SourceType& read(const Entry& entry);
  /// The type of a variable, or any other DW_AT_type.
  const SourceType& type_of(const Entry& entry);
  void finish();

 private:
  SourceType described_by(const Entry& entry);
  SourceType array_from(const Entry& entry);
  SourceType enum_from(const Entry& entry);
  /// False if the type is a record that is being completed, and so would contain itself.
  bool complete(const SourceType& type);
  SourceType::Member member_from(const Entry& entry);

  std::deque<SourceType>& types_;
  const Prefixes& prefixes_;
  const SourceType& void_;
  std::unordered_map<const void*, const SourceType*> known_;
  std::unordered_map<const SourceType*, std::pair<SourceType*, Entry>> incomplete_;
  std::unordered_set<const SourceType*> being_completed_;
  uint32_t depth_ = 0;
};

}  // namespace ptxrun::dwarf
