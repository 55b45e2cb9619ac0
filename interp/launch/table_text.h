// Numbers in rows: .csv, .tsv and .txt files.
#pragma once

#include "interp/launch/array.h"
#include "support/output_file.h"

namespace ptxrun {

enum class TableKind : uint8_t { kCommas, kTabs, kPlain };

/// Skips comments, blank lines, and a header of names. Throws BadInput, with the line, for whatever could be read in
/// two ways.
Array decode_table(std::string text, TableKind kind, const ArrayRequest& request);
/// The last axis runs along each line, unless it is the only one.
void write_table(OutputFile& file, TableKind kind, const ArrayView& array);

}  // namespace ptxrun
