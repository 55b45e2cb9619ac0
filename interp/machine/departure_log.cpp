#include "interp/machine/departure_log.h"

#include "interp/machine/block.h"

namespace ptxrun::machine {

void DepartureLog::add(const Block& block, const Change& change) {
  const Position here = block.here();
  const Dim3 size = block.config.blocks;
  const uint64_t number = (uint64_t{block.index.z} * size.y + block.index.y) * size.x + block.index.x;
  const Entry entry{here.activation->code->function, here.op().instruction, number, change};
  const std::scoped_lock lock(mutex_);
  Entry& kept = entries_.try_emplace({entry.instruction, change.departure}, entry).first->second;
  if (entry.block < kept.block) kept = entry;
}

std::vector<DepartureLog::Entry> DepartureLog::entries() const {
  std::vector<Entry> all;
  all.reserve(entries_.size());
  for (const auto& [place, entry] : entries_) all.push_back(entry);
  return all;
}

}  // namespace ptxrun::machine
