// The values of the source's variables, and of their members.
#pragma once

#include "debug/inspect/source_scopes.h"
#include "debug/inspect/variable_locations.h"

namespace ptxrun::debug {

/// `function` is the one that the thread is in, if any.
const VariableLocations& locations_of(const SourceName& name, Symbols& symbols, const ir::Function* function);
/// A reference stays one.
Value source_value_of(const SourceName& name, const ThreadView& view);
/// What a function returns, seen from its last instruction. Nothing for void, or if the DWARF does not say.
std::optional<Value> source_result_of(const ThreadView& view);

/// Throws BadInput unless the value is a record that has this member.
Value member_of(const ThreadView& view, const Value& record, std::string_view name);
/// What a pointer or a reference points to.
Value pointee_of(const ThreadView& view, const Value& pointer);
/// What a reference refers to; any other value as it is.
Value referent_of(const ThreadView& view, const Value& value);
/// What must be added to a pointer to one class to make it one to another. Zero unless one is a base of the other.
int64_t cast_offset(const ValueType& from, const ValueType& to);

}  // namespace ptxrun::debug
