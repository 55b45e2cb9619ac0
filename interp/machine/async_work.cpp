#include "interp/machine/async_work.h"

#include <algorithm>

namespace ptxrun::machine {

void AsyncWork::Line::land_oldest() {
  items.front().land();
  items.pop_front();
  ++landed;
}

void AsyncWork::commit(Queue queue, uint32_t thread) {
  if (lands_late_) ++lines_[{queue, thread}].groups;
}

void AsyncWork::wait(Queue queue, uint32_t thread, uint64_t pending) {
  if (!lands_late_) return;
  Line& line = lines_[{queue, thread}];
  while (!line.items.empty() && line.items.front().group + pending < line.groups) line.land_oldest();
}

void AsyncWork::wait_for_reads(Queue queue, uint32_t thread, uint64_t pending) {
  if (!lands_late_) return;
  Line& line = lines_[{queue, thread}];
  for (line.read = std::max(line.read, line.landed); line.read - line.landed < line.items.size(); ++line.read) {
    const Item& item = line.items[line.read - line.landed];
    if (item.group + pending >= line.groups) return;
    if (item.read) item.read();
  }
}

AsyncWork::Action AsyncWork::landing_of(Queue queue, uint32_t thread) {
  if (!lands_late_) return [] {};
  Line& line = lines_[{queue, thread}];
  return [&line, issued = line.landed + line.items.size()] {
    while (line.landed < issued) line.land_oldest();
  };
}

bool AsyncWork::land_for(const std::byte* barrier) {
  const auto oldest = std::ranges::find_if(signalling_, [&](const auto& each) { return each.first == barrier; });
  if (oldest == signalling_.end()) return false;
  oldest->second();
  signalling_.erase(oldest);
  return true;
}

void AsyncWork::land_all() {
  while (!signalling_.empty()) land_for(signalling_.front().first);
  for (auto& [owner, line] : lines_) {
    while (!line.items.empty()) line.land_oldest();
  }
}

}  // namespace ptxrun::machine
