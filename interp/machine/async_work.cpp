#include "interp/machine/async_work.h"

#include <algorithm>

namespace ptxrun::machine {

void AsyncWork::Fifo::complete_oldest() {
  operations.front().complete();
  operations.pop_front();
  ++completed;
}

void AsyncWork::commit(Queue queue, uint32_t thread) {
  if (completes_late_) ++fifos_[{queue, thread}].groups;
}

void AsyncWork::wait(Queue queue, uint32_t thread, uint64_t pending) {
  if (!completes_late_) return;
  Fifo& fifo = fifos_[{queue, thread}];
  while (!fifo.operations.empty() && fifo.operations.front().group + pending < fifo.groups) fifo.complete_oldest();
}

void AsyncWork::wait_for_reads(Queue queue, uint32_t thread, uint64_t pending) {
  if (!completes_late_) return;
  Fifo& fifo = fifos_[{queue, thread}];
  for (fifo.read = std::max(fifo.read, fifo.completed); fifo.read - fifo.completed < fifo.operations.size();
       ++fifo.read) {
    const Operation& operation = fifo.operations[fifo.read - fifo.completed];
    if (operation.group + pending >= fifo.groups) return;
    if (operation.read) operation.read();
  }
}

AsyncWork::Action AsyncWork::completion_of(Queue queue, uint32_t thread) {
  if (!completes_late_) return [] {};
  Fifo& fifo = fifos_[{queue, thread}];
  return [&fifo, issued = fifo.completed + fifo.operations.size()] {
    while (fifo.completed < issued) fifo.complete_oldest();
  };
}

bool AsyncWork::complete_oldest_for(const std::byte* barrier) {
  const auto oldest = std::ranges::find_if(signalling_, [&](const auto& each) { return each.first == barrier; });
  if (oldest == signalling_.end()) return false;
  oldest->second();
  signalling_.erase(oldest);
  return true;
}

void AsyncWork::complete_all() {
  while (!signalling_.empty()) complete_oldest_for(signalling_.front().first);
  for (auto& [owner, fifo] : fifos_) {
    while (!fifo.operations.empty()) fifo.complete_oldest();
  }
}

}  // namespace ptxrun::machine
