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

Breakpoint& Session::add_watchpoint(const std::string& expression, Breakpoint::Kind kind, std::string_view condition) {
  const auto bind = [](Inferior& inferior, Focus from, Breakpoint made) {
    const ThreadView view = inferior.view(from);
    const Expression parsed(made.text);
    made.watched = inferior.cells_of(view, parsed.evaluate(view));
    if (!made.watched.empty()) return made;
    made.computed_in = {from.thread, view.position.activation != nullptr ? view.position.activation->depth : 0};
    for (const Lvalue& each : parsed.lvalues_read(view)) made.watched.push_back({inferior.cell_of(view, each), {}});
    return made;
  };
  const Breakpoint made = query(bind, focus_, Breakpoint{.kind = kind, .text = expression});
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
  const auto check = [](const ThreadView& view, const std::string& text, const std::vector<Frame>& locations) {
    const Expression parsed(text);
    for (const Frame& frame : locations) parsed.check_names(*view.symbols, *frame.function, frame.instruction);
  };
  const std::string text(trim(condition));
  if (!text.empty())
    ask(focus_, check, text, breakpoint.locations.empty() ? std::vector{here()} : breakpoint.locations);
  breakpoint.condition = text;
}

}  // namespace ptxrun::debug
