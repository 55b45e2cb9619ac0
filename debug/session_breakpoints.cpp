// Making and removing a session's breakpoints and watchpoints.
#include <fmt/format.h>

#include <algorithm>

#include "debug/session.h"

namespace ptxrun::debug {

Breakpoint& Session::breakpoint(uint32_t id) {
  const auto found = std::ranges::find(breakpoints_, id, &Breakpoint::id);
  if (found == breakpoints_.end()) throw BadInput(fmt::format("there is no breakpoint {}", id));
  return *found;
}

Breakpoint& Session::add_breakpoint(std::string_view location, std::string_view condition) {
  return add({.text = std::string(location), .places = resolve(program(), location, ptx_line(here()))}, condition);
}

Breakpoint& Session::add_watchpoint(const std::string& expression, Breakpoint::Kind kind, std::string_view condition) {
  const auto place = [](Scene& scene, Focus from, Breakpoint made) {
    const Viewpoint view = scene.view(from);
    const Expression parsed(made.text);
    made.watched = scene.cells_of(view, parsed.evaluate(view));
    if (!made.watched.empty()) return made;
    made.computed_in = {from.thread, view.position.activation != nullptr ? view.position.activation->depth : 0};
    for (const Place& each : parsed.places_read(view)) made.watched.push_back({scene.cell_of(view, each), {}});
    return made;
  };
  const Breakpoint made = query(place, focus_, Breakpoint{.kind = kind, .text = expression});
  if (made.watched.empty()) throw BadInput(fmt::format("'{}' depends on no register and no memory", expression));
  if (kind != Breakpoint::Kind::kWrite && std::ranges::all_of(made.watched, &Cell::is_register, &TypedCell::cell))
    throw BadInput("reads can be watched only in memory");
  return add(made, condition);
}

Breakpoint& Session::add(Breakpoint breakpoint, std::string_view condition) {
  set_condition(breakpoint, condition);
  breakpoint.id = ++last_id_;
  return breakpoints_.emplace_back(std::move(breakpoint));
}

void Session::set_condition(Breakpoint& breakpoint, std::string_view condition) const {
  const auto check = [](const Viewpoint& view, const std::string& text, const std::vector<Frame>& places) {
    const Expression parsed(text);
    for (const Frame& place : places) parsed.check_names(*view.symbols, *place.function, place.instruction);
  };
  const std::string text(trim(condition));
  if (!text.empty()) ask(focus_, check, text, breakpoint.places.empty() ? std::vector{here()} : breakpoint.places);
  breakpoint.condition = text;
}

void Session::remove_breakpoint(uint32_t id) {
  breakpoints_.erase(breakpoints_.begin() + (&breakpoint(id) - breakpoints_.data()));
}

}  // namespace ptxrun::debug
