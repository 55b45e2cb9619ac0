#include "interp/ops/transfer.h"

#include <fmt/format.h>

#include <memory>
#include <utility>

namespace ptxrun::ops {

void Transfer::add(std::byte* to, const std::byte* from, uint32_t size) {
  if (size != 0) pieces_.push_back({to, from, size});
}

void Transfer::stage() {
  staged_.emplace();
  for (const Piece& piece : pieces_) {
    if (piece.from != nullptr) staged_->insert(staged_->end(), piece.from, piece.from + piece.size);
  }
}

void Transfer::announce(const Step& step, uint32_t thread, const std::byte* barrier) const {
  if (!step.block.config.observers) return;
  // What is staged this early came from registers.
  for (const auto& [to, from, size] : pieces_)
    machine::announce(step, {thread, to, staged_ ? nullptr : from, size, reduction.has_value(), barrier});
}

void Transfer::complete() const {
  const std::byte* next = staged_ ? staged_->data() : nullptr;
  for (const Piece& piece : pieces_) {
    const bool is_staged = staged_ && piece.from != nullptr;
    complete(piece, is_staged ? std::exchange(next, next + piece.size) : piece.from);
  }
}

void Transfer::complete(const Piece& piece, const std::byte* from) const {
  if (from == nullptr) {
    for (uint32_t i = 0; i < piece.size; ++i) piece.to[i] = static_cast<std::byte>(filler >> (i % 8 * 8));
  } else if (reduction) {
    const bool like_shared_memory = reduction->format == numerics::kF32 && !flush;
    const uint32_t size = reduction->integer.width / 8;
    for (uint32_t i = 0; i < piece.size; i += size) {
      const std::span element(piece.to + i, size);
      store_bits(element, numerics::atomic_update(load_bits(element), load_bits({from + i, size}), 0, *reduction,
                                                  like_shared_memory));
    }
  } else if (convert_word != nullptr) {
    for (uint32_t i = 0; i < piece.size; i += sizeof(uint32_t))
      store_as(piece.to + i, convert_word(load_as<uint32_t>(from + i)));
  } else {
    std::memmove(piece.to, from, piece.size);
  }
}

void Transfer::issue(const Completion& completion, const Op& op, const Step& step, uint32_t thread) && {
  if (completion.mbarrier) {
    const MbarrierAddress barrier = completion.mbarrier->mbarrier(op, step, thread);
    if (!completion.multicast) return std::move(*this).send_to(barrier, step, thread);
    return multicast(barrier, static_cast<uint16_t>(step.registers.read(op.slots[0], thread)), step, thread);
  }
  announce(step, thread, nullptr);
  const auto shared = std::make_shared<Transfer>(std::move(*this));
  step.block.async.issue(
      machine::AsyncWork::Queue::kBulkCopies, thread, [shared] { shared->complete(); }, [shared] { shared->stage(); });
}

void Transfer::send_to(const MbarrierAddress& barrier, const Step& step, uint32_t thread) && {
  if (!pieces_.empty() && step.block.cluster.owner_of(pieces_.front().to) != barrier.block)
    throw illegal_instruction(thread, "the mbarrier and the destination must be in one block's shared memory");
  announce(step, thread, barrier.at);
  int64_t bytes = 0;
  for (const Piece& piece : pieces_) bytes += piece.size;
  step.block.async.issue_for(barrier.at, [transfer = std::move(*this), barrier, bytes, thread] {
    transfer.complete();
    barrier.change({.bytes = -bytes}, thread);
  });
}

void Transfer::multicast(const MbarrierAddress& barrier, uint32_t ranks, const Step& step, uint32_t thread) const {
  machine::Cluster& cluster = step.block.cluster;
  if (ranks >> cluster.blocks.size() != 0) {
    throw ThreadFault{
        FaultKind::kOutOfBounds, thread,
        fmt::format("a multicast to the mask {:#x}, in a cluster of {} blocks", ranks, cluster.blocks.size())};
  }
  for (const uint32_t rank : SetBits(ranks)) {
    machine::Block& block = cluster.blocks[rank];
    const auto moved = [&](std::byte* at) { return block.shared.data() + (at - cluster.owner_of(at)->shared.data()); };
    Transfer copy = *this;
    for (Piece& piece : copy.pieces_) piece.to = moved(piece.to);
    std::move(copy).send_to({&block, moved(barrier.at)}, step, thread);
  }
}

}  // namespace ptxrun::ops
