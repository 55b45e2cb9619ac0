#include "interp/sanitize/taint/padding.h"

#include "interp/observe/touches.h"

namespace ptxrun::sanitize {
namespace {

constexpr uint64_t kMostAlignment = 16;
constexpr size_t kMostInstructionsApart = 64;

/// Where the store at `index` writes. Code that is not optimized adds a member's offset just before.
ir::Value address_of(const ir::Function& function, size_t index) {
  ir::Value address = function.body[index].operand("a")->values.front();
  for (size_t i = index; i-- > index - std::min(index, kMostInstructionsApart);) {
    const ir::Instruction& sum = function.body[i];
    if (!sum.is(Opcode::kAdd) || sum.operands[0].values.front().reg != address.reg) continue;
    if (sum.operands[2].values.front().kind != ir::Value::Kind::kConstant) break;
    address.reg = sum.operands[1].values.front().reg;
    address.bits += sum.operands[2].values.front().bits;
  }
  return address;
}

int64_t size_of(const ir::Instruction& store) {
  return static_cast<int64_t>(store.operand("b")->values.size() * isa::bytes_of(store.mnemonic->type()));
}

/// The range that nearby stores write through the same pointer, as offsets from this store's address.
std::pair<int64_t, int64_t> extent_of_record(const ir::Function& function, const ir::Instruction& store) {
  constexpr int64_t kReach = 2 * kMostAlignment;
  const auto index = static_cast<size_t>(&store - function.body.data());
  const ir::Value own = address_of(function, index);
  const size_t end = std::min(index + kMostInstructionsApart, function.body.size());
  std::pair<int64_t, int64_t> extent = {0, 0};
  for (size_t i = index - std::min(index, kMostInstructionsApart); i < end; ++i) {
    const ir::Instruction& other = function.body[i];
    if (!observe::is_data_store(other)) continue;
    const ir::Value address = address_of(function, i);
    if (address.reg != own.reg || address.variable != own.variable) continue;
    const auto offset = static_cast<int64_t>(address.bits - own.bits);
    if (offset < -kReach || offset > kReach) continue;
    extent = {std::min(extent.first, offset), std::max(extent.second, offset + size_of(other))};
  }
  return extent;
}

}  // namespace

bool looks_like_padding(Hole hole, uint64_t address, const ir::Function& function, const ir::Instruction& store) {
  if (!observe::is_data_store(store) || isa::is_float(store.mnemonic->type()) || hole.end <= address) return false;
  const auto [low, high] = extent_of_record(function, store);
  const uint64_t start = address - address % static_cast<uint64_t>(size_of(store));
  const Hole record{start + static_cast<uint64_t>(low), start + static_cast<uint64_t>(high)};
  hole.end = std::min(hole.end, record.end);

  // Padding follows one member, and aligns another that is larger than itself.
  const uint64_t size = hole.end - hole.begin;
  const uint64_t alignment = std::bit_ceil(size + 1);
  const uint64_t element = isa::bytes_of(store.mnemonic->type());
  if (hole.begin <= record.begin || alignment > kMostAlignment || hole.end % alignment != 0 ||
      record.end - record.begin < 2 * std::max(alignment, element))
    return false;
  // A whole word at the end is more likely the last element of an array.
  return size < sizeof(uint32_t) || hole.end < record.end || hole.begin % element != 0;
}

}  // namespace ptxrun::sanitize
