// Numbers in rows: .csv, .tsv and .txt files.
#pragma once

#include "interp/launch/array.h"
#include "support/output_file.h"

namespace ptxrun {

/// Skips comments, blank lines, and a header of names. Throws BadInput, with the line, for whatever could be read in
/// two ways.
Array decode_table(std::string text, ArrayFormat format, const ArrayRequest& request);
/// The last axis runs along each line, unless it is the only one.
void write_table(OutputFile& file, ArrayFormat format, const ArrayView& array);

}  // namespace ptxrun
