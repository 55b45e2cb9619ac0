#pragma once

#include "cli/output.h"
#include "equiv/request.h"
#include "equiv/search.h"

namespace ptxrun::cli {

/// Writes the result as text or JSON. Throws BadInput if there was nothing that could be compared.
ExitStatus show_search(const Flags& flags, const equiv::Request& request, const equiv::Pair& pair,
                       const equiv::SearchResult& result);

}  // namespace ptxrun::cli
