// Values of the source's types as text, in gdb's forms.
#pragma once

#include "debug/inspect/format.h"

namespace ptxrun::debug {

std::string format_source(const ThreadView& view, const Value& value, const Format& how, Detail detail);

}  // namespace ptxrun::debug
