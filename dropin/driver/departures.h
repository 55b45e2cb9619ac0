#pragma once

#include "interp/departure_notes.h"

namespace ptxrun::dropin {

/// Tells the user of those that are new to the process. They are not findings, since a GPU does the same.
void mention_departures(std::span<const DepartureNote> notes);

}  // namespace ptxrun::dropin
