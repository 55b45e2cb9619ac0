// Numbers in nested JSON lists.
#pragma once

#include "interp/launch/array.h"
#include "support/output_file.h"

namespace ptxrun {

/// Reads lists whose rows are alike, or an object of such lists. Throws BadInput.
Array decode_json_array(std::string_view text, const ArrayRequest& request);
/// What JSON has no number for is a string: "nan", "inf", "0x3c003c00".
void write_json_array(OutputFile& file, const ArrayView& array);

}  // namespace ptxrun
