#pragma once

#include "interp/ir/link.h"
#include "interp/launch/launch.h"

namespace ptxrun {

/// Checks and links. Throws InvalidPtx.
std::unique_ptr<ir::Program> compile(std::span<const PtxFile> files);
/// The same, but the functions of a large file are read when they are first asked for.
std::unique_ptr<ir::Program> compile_on_demand(std::span<const PtxFile> files);
/// Finds all that compile() finds, but is as quick as compile_on_demand() for large files that have passed before.
std::unique_ptr<ir::Program> compile_with_cache(std::span<const PtxFile> files);

}  // namespace ptxrun
