// The types of the source language.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ptxrun::dwarf {

/// The values of DW_AT_address_class that NVIDIA's guide to PTX interoperability defines, as far as they name memory.
enum class AddressClass : uint8_t { kConst = 4, kGlobal = 5, kLocal = 6, kParam = 7, kShared = 8, kGeneric = 12 };

/// No type contains itself, other than through a pointer in a record.
struct SourceType {
  enum class Kind : uint8_t {
    kVoid,  ///< Also any type that could not be read.
    kBool,
    kSigned,
    kUnsigned,
    kFloat,
    kEnum,
    kPointer,
    kReference,
    kArray,
    kRecord,  ///< A structure, a class or a union.
    kFunction,
    kTypedef,
    kQualified,
  };
  struct Member {
    std::string name;  ///< Empty for a base class, and for an anonymous union or structure.
    const SourceType* type = nullptr;
    std::optional<uint64_t> offset = {};  ///< Only the object knows where a virtual base lies.
    uint8_t first_bit = 0;                ///< Of a bit-field, in the byte at `offset`.
    uint8_t bit_width = 0;
    bool is_base = false;
  };
  struct Enumerator {
    std::string name;  ///< With its scopes.
    int64_t value = 0;
  };

  Kind kind = Kind::kVoid;
  std::string name = {};  ///< With its scopes. It is empty if the type has none.
  uint64_t size = 0;
  /// What it points to, holds, returns, names or qualifies.
  const SourceType* target = nullptr;
  std::string_view keyword = {};  ///< Such as "union", "enum class", "const" or "&&".
  uint64_t length = 0;            ///< Zero for an array of unknown length.
  bool is_character = false;
  AddressClass address_class = AddressClass::kGeneric;
  std::vector<Member> members = {};
  std::vector<Enumerator> enumerators = {};
  std::vector<const SourceType*> parameters = {};

  /// Without typedefs and qualifiers.
  const SourceType& underlying() const;
  /// Also finds the members of bases and of anonymous members, with their offsets in this type.
  std::optional<Member> member_named(std::string_view wanted) const;
};

/// As C++ declares it: "const float *", or with the declarator "rows[2]", "const float *rows[2]".
std::string declaration_of(const SourceType& type, const std::string& declarator = "");
/// The same without typedefs, and with the members or the enumerators, as gdb's `ptype` shows it.
std::string definition_of(const SourceType& type, const std::string& declarator = "");

}  // namespace ptxrun::dwarf
