// What the C++ interface and the C interface share.
#pragma once

#include <span>

#include "interp/launch/inputs/input_file.h"
#include "interp/sanitize/report.h"
#include "ptxrun/ptxrun.h"

namespace ptxrun::library {

inline std::string text_of(detail::View view) { return {static_cast<const char*>(view.data), view.size}; }
inline Dim3 dimensions_of(Extent extent) { return {extent.x, extent.y, extent.z}; }

/// Throws BadInput.
std::vector<InputFile> read_inputs(std::span<const detail::Source> sources);

Status status_of(const std::exception& error);
/// The status and the message of a launch that has ended.
std::pair<Status, std::string> status_and_message(const std::optional<Fault>& fault,
                                                  std::span<const sanitize::Report> reports);

}  // namespace ptxrun::library
