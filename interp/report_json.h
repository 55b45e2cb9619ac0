// Faults, sanitizers' reports and errors in PTX, with the keys that docs/reference/commands.md gives.
#pragma once

#include <nlohmann/json.hpp>

#include "grammar/diagnostics.h"
#include "support/fault.h"

namespace ptxrun {
struct DepartureNote;
namespace sanitize {
struct Report;
}

using Json = nlohmann::ordered_json;

Json to_json(Dim3 position);
/// Null for a frame that has no file.
Json to_json(const SourceFrame& frame);
Json to_json(const std::vector<SourceFrame>& frames);
Json to_json(const Fault::Frame& frame);
Json to_json(const Fault& fault);
Json to_json(const std::vector<DepartureNote>& notes);
Json to_json(const sanitize::Report& report);
Json to_json(const std::vector<Diagnostic>& diagnostics);

}  // namespace ptxrun
