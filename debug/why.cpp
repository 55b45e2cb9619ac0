#include "debug/why.h"

#include <fmt/format.h>

#include <algorithm>

#include "debug/write_finder.h"

namespace ptxrun::debug {
namespace {

/// A loop can hand a value on without end.
constexpr size_t kMaxSteps = 32;
constexpr size_t kMaxParts = 16;

struct Question {
  std::string value;
  std::vector<Cell> cells;
};
PTXRUN_WIRE_MEMBERS(Question, value, cells)

Question question_about(Session& session, const std::string& expression) {
  const auto pose = [](Inferior& inferior, Focus focus, const std::string& text) {
    const ThreadView view = inferior.view(focus);
    const Value value = Expression(text).evaluate(view);
    Question question{format(view, value), {}};
    for (const auto& [cell, type] : inferior.cells_of(view, value)) {
      if (type.is_array() && *type.length > kMaxParts)
        throw BadInput(fmt::format("'{0}' has {1} elements; ask about one, as in {0}[0]", text, *type.length));
      const uint64_t size = type.is_array() ? type.element().size() : cell.size;
      for (uint64_t offset = 0; offset < cell.size; offset += size) question.cells.push_back(cell.part(offset, size));
    }
    if (question.cells.empty()) throw BadInput(fmt::format("'{}' is neither a register nor memory", text));
    return question;
  };
  return session.query(pose, session.focus(), expression);
}

std::string name_of(Session& session, const Cell& cell) {
  return session.query([](Inferior& inferior, Cell named) { return inferior.name_of(named); }, cell);
}

void trace(Session& session, Cell cell, Explanation& explanation) {
  Timeline& timeline = session.timeline();
  Bytes value = session.query([](Inferior& inferior, Cell read) { return inferior.read(read); }, cell);
  std::string& text = explanation.text;
  Tick limit = timeline.now();
  for (size_t count = 0; count < kMaxSteps; ++count) {
    const std::optional<Hit> hit = timeline.search_back(monitor_of<WriteFinder>(cell, value), limit);
    const auto came_later = [&](const Edit& edit) {
      return edit.tick <= limit && (!hit || edit.tick > hit->tick) && edit.cell.overlap(cell);
    };
    if (std::ranges::any_of(timeline.edits(), came_later)) {
      text += fmt::format("You set {}.\n", name_of(session, cell));
      return;
    }
    if (!hit || hit->culprits.empty()) {
      text += fmt::format("No instruction had written {}.\n", name_of(session, cell));
      return;
    }
    explanation.steps.push_back({hit->tick, hit->thread, {}});
    text += fmt::format("{:>2}. {}\n    {} {}\n", explanation.steps.size(), session.describe(hit->culprits.front()),
                        session.shape().name_of(hit->thread), hit->stop.message);
    if (!hit->source) return;
    cell = *hit->source;
    value = hit->source_value;
    limit = hit->tick;
  }
  text += "It goes further back: use 'origin', and ask again.\n";
}

}  // namespace

Explanation explain(Session& session, const std::string& expression) {
  const Question question = question_about(session, expression);
  Explanation explanation{fmt::format("{} = {}\n", expression, question.value), {}};
  for (const Cell& cell : question.cells) {
    if (question.cells.size() > 1) explanation.text += name_of(session, cell) + ":\n";
    trace(session, cell, explanation);
  }
  return explanation;
}

}  // namespace ptxrun::debug
