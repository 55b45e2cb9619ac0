// Sequences that peephole optimizers look for. docs/internals/generator.md describes the notation.
#pragma once

#include <span>
#include <string_view>

namespace ptxrun::fuzz {

std::span<const std::string_view> idioms();

}  // namespace ptxrun::fuzz
