// From the types of the source to those of values.
#pragma once

#include "debug/inspect/value.h"
#include "interp/dwarf/source_type.h"

namespace ptxrun::debug {

ValueType type_of(const dwarf::SourceType& type);
/// The same type with no pointer or array of its own, so that one can be put around it.
ValueType as_base(const ValueType& type);
/// What a pointer, an array or a plain value is without typedefs and qualifiers. Null for a type of PTX.
const dwarf::SourceType* underlying(const ValueType& type);
bool is_reference(const ValueType& type);
/// With `is_defined`, as `ptype` shows it. The type must be one of the source.
std::string source_name(const ValueType& type, bool is_defined = false);

/// A number that has been computed, in the C type that has its bits. Any other value stays as it is.
Value in_c_type(Value value);
/// Three numbers as CUDA's `uint3`.
Value as_uint3(const Value& vector);
/// A type of the module's source, or of C. Null if there is none. Throws BadInput if there are several.
const dwarf::SourceType* source_type_named(std::string_view name, const ir::Module& module);
/// The C type for a type of PTX, if there is one.
const dwarf::SourceType* c_type_of(Type type);

}  // namespace ptxrun::debug
