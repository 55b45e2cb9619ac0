#pragma once

#include <memory>
#include <string>

#include "grammar/diagnostics.h"
#include "interp/ir/program.h"

namespace ptxrun::ir {

/// Parses and checks one file, accepting what ptxas accepts. Null if it has errors.
std::unique_ptr<Module> check_module(std::string name, std::string text, Diagnostics& diagnostics);

}  // namespace ptxrun::ir
