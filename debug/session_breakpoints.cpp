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
    const NameContext names = view.names();
    Breakpoint::Scope scope{from.thread,
                            view.position.activation != nullptr ? view.position.activation->depth : 0,
                            {names.function, names.instruction, names.inlined}};
    const bool uses_source = view.position.activation != nullptr && parsed.uses_source(view);
    try {
      const Value value = parsed.evaluate(view);
      made.watched = inferior.cells_of(view, value);
      // The memory of a call's frame is another's once the call has returned.
      const auto stays = [&](const TypedCell& each) {
        return !each.cell.is_register() && (each.cell.space != Space::kLocal || scope.depth == 0);
      };
      if (!made.watched.empty() && value.type.bit_width == 0 &&
          (!uses_source || std::ranges::all_of(made.watched, stays)))
        return made;
      made.watched.clear();
      for (const Lvalue& each : parsed.lvalues_read(view)) {
        if (!uses_source || std::holds_alternative<MemoryRange>(each))
          made.watched.push_back({inferior.cell_of(view, each), {}});
      }
    } catch (const OptimizedOut&) {
      if (!uses_source) throw;
    }
    scope.follows_steps = uses_source;
    made.computed_in = scope;
    return made;
  };
  const Breakpoint made = query(bind, focus_, Breakpoint{.kind = kind, .text = expression});
  if (made.watched.empty() && !made.computed_in->follows_steps)
    throw BadInput(fmt::format("'{}' depends on no register and no memory", expression));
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
    for (const Frame& frame : locations)
      parsed.check_names(*view.symbols, {frame.function, frame.instruction, frame.inlined});
  };
  const std::string text(trim(condition));
  if (!text.empty())
    ask(focus_, check, text, breakpoint.locations.empty() ? std::vector{here()} : breakpoint.locations);
  breakpoint.condition = text;
}

}  // namespace ptxrun::debug
