#include "debug/why.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/inspect/memory.h"
#include "debug/write_finder.h"

namespace ptxrun::debug {
namespace {

/// A loop can hand a value on without end.
constexpr size_t kMaxSteps = 32;
constexpr size_t kMaxSearches = 8 * kMaxSteps;
constexpr size_t kMaxParts = 16;

struct Question {
  std::string value;
  std::vector<Cell> cells;
};
PTXRUN_WIRE_MEMBERS(Question, value, cells)

void add_cells(const Inferior& inferior, const ThreadView& view, const Value& value, std::vector<Cell>& cells) {
  if (value.is_lost) throw OptimizedOut();
  if (!value.type.is_aggregate()) {
    for (const TypedCell& each : inferior.cells_of(view, value)) cells.push_back(each.cell);
    return;
  }
  for (uint64_t i = 0; i < length_of(value) && cells.size() <= kMaxParts; ++i)
    add_cells(inferior, view, element_of(view, value, i), cells);
}

Question question_about(Session& session, const std::string& expression) {
  const auto pose = [](Inferior& inferior, Focus focus, const std::string& text) {
    const ThreadView view = inferior.view(focus);
    const Value value = Expression(text).evaluate(view);
    if (value.type.is_array() && length_of(value) > kMaxParts)
      throw BadInput(fmt::format("'{0}' has {1} elements; ask about one, as in {0}[0]", text, length_of(value)));
    Question question{format(view, value), {}};
    add_cells(inferior, view, value, question.cells);
    if (value.type.is_aggregate() && question.cells.size() > kMaxParts)
      throw BadInput(fmt::format("'{}' has more than {} parts; ask about one", text, kMaxParts));
    if (question.cells.empty()) throw BadInput(fmt::format("'{}' is neither a register nor memory", text));
    return question;
  };
  return session.query(pose, session.focus(), expression);
}

/// With the source shown, a temporary has no name.
std::optional<std::string> name_of(Session& session, const Cell& cell) {
  const auto name = [](Inferior& inferior, Cell named, bool is_in_source) {
    return is_in_source ? inferior.source_name_of(named) : inferior.name_of(named);
  };
  return session.query(name, cell, session.shows_source());
}

/// One line of the source is several instructions, which hand the value on in temporaries. They make one step.
void trace(Session& session, Cell cell, Explanation& explanation) {
  Timeline& timeline = session.timeline();
  Bytes value = session.query([](Inferior& inferior, Cell read) { return inferior.read(read); }, cell);
  std::optional<std::string> name = name_of(session, cell);
  std::optional<Hit> unfinished;  // It took the value from a temporary, which its line may have computed.
  size_t count = 0;
  const auto add_step = [&](const Hit& hit) {
    ++count;
    explanation.steps.push_back({hit.tick, hit.thread, {}});
    explanation.text +=
        fmt::format("{:>2}. {}\n    {} {}\n", explanation.steps.size(), session.describe(hit.culprits.front()),
                    session.shape().name_of(hit.thread), hit.stop.message);
  };
  Tick limit = timeline.now();
  for (size_t searches = 0; count < kMaxSteps && searches < kMaxSearches; ++searches) {
    const std::optional<Hit> hit =
        timeline.search_back(monitor_of<WriteFinder>(cell, value, session.shows_source()), limit);
    const auto came_later = [&](const Edit& edit) {
      return edit.tick <= limit && (!hit || edit.tick > hit->tick) && edit.cell.overlap(cell);
    };
    const bool was_set = std::ranges::any_of(timeline.edits(), came_later);
    const bool ends = was_set || !hit || hit->culprits.empty();
    if (unfinished && (ends || hit->thread != unfinished->thread ||
                       session.describe(hit->culprits.front()) != session.describe(unfinished->culprits.front())))
      add_step(*unfinished);
    unfinished.reset();
    if (ends) {
      explanation.text +=
          fmt::format("{} {}.\n", was_set ? "You set" : "No instruction had written", name.value_or("it"));
      return;
    }
    if (!hit->source) return add_step(*hit);
    const std::optional<std::string> source_name = name_of(session, *hit->source);
    const bool is_own = hit->source->is_register() && hit->source->owner == hit->thread;
    // A variable also moves from one register to another where paths join.
    const bool only_moves = session.shows_source() && is_own && cell.is_register() && name && source_name == name;
    if (!source_name && (is_own || hit->source->space == Space::kLocal)) {
      unfinished = hit;
    } else if (!only_moves) {
      add_step(*hit);
    }
    std::tie(cell, value, name, limit) = std::tuple(*hit->source, hit->source_value, source_name, hit->tick);
  }
  explanation.text += "It goes further back: use 'origin', and ask again.\n";
}

}  // namespace

Explanation explain(Session& session, const std::string& expression) {
  const Question question = question_about(session, expression);
  Explanation explanation{fmt::format("{} = {}\n", expression, question.value), {}};
  for (const Cell& cell : question.cells) {
    if (question.cells.size() > 1) explanation.text += name_of(session, cell).value_or("a part") + ":\n";
    trace(session, cell, explanation);
  }
  return explanation;
}

}  // namespace ptxrun::debug
