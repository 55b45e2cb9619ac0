#include "dropin/driver/departures.h"

#include "dropin/driver/api.h"
#include "dropin/driver/handles.h"
#include "dropin/driver/settings.h"

namespace ptxrun::dropin {

void mention_departures(std::span<const DepartureNote> notes) {
  if (notes.empty() || !Settings::from_environment().notes_departures) return;
  for (const std::string& line : the<DepartureNotices>().lines_for(notes)) complain(line);
}

}  // namespace ptxrun::dropin
