#include "crosscheck/footprint.h"

#include <algorithm>
#include <cmath>

#include "interp/globals.h"
#include "interp/isa/float_types.h"
#include "interp/launch/addresses.h"
#include "interp/launch/values.h"
#include "interp/machine/block.h"
#include "interp/machine/grid.h"
#include "interp/numerics/float_value.h"

namespace ptxrun::crosscheck {
namespace {

template <class Results>
auto bytes_at(Results& outcome, uint64_t portable, size_t size) {
  auto& buffer = outcome.buffers[(portable - portable_address(0, 0)) >> kPortableOffsetBits];
  const uint64_t offset = portable & low_bits(kPortableOffsetBits);
  return std::span(buffer).subspan(offset, std::min(size, buffer.size() - offset));
}

double number_in(numerics::Format format, std::span<const std::byte> bytes) {
  return value_of(format, static_cast<uint64_t>(load_bits(bytes)));
}

}  // namespace

bool adds_floats_atomically(const ir::Instruction& instruction) {
  return instruction.mnemonic->family() == Family::kAtomic && instruction.has(Modifier::kAdd) &&
         instruction.effects().may_store(isa::Space::kGlobal) && isa::element_format_of(instruction.mnemonic->type());
}

void Footprint::on_launch(machine::Grid& grid) {
  const machine::Image& image = *grid.config.kernel.image;
  std::vector<uint64_t> addresses = addresses_;
  for (const auto& [buffer, variable] : variables_of(launch_.buffers, image.program()))
    addresses[buffer] = image.generic_address_of(*variable);
  for (size_t i = 0; i < addresses.size(); ++i)
    buffers_[grid.config.memory.region_near(addresses[i]).at(addresses[i])] = {i, launch_.buffers[i].data.size()};
}

std::optional<uint64_t> Footprint::address_of(const std::byte* at) const {
  const auto after = buffers_.upper_bound(at);
  if (after == buffers_.begin()) return std::nullopt;
  const auto& [start, buffer] = *std::prev(after);
  const uint64_t offset = std::bit_cast<uintptr_t>(at) - std::bit_cast<uintptr_t>(start);
  if (offset >= buffer.size) return std::nullopt;
  return portable_address(buffer.number, static_cast<int64_t>(offset));
}

void Footprint::mark(uint64_t address, uint64_t size, bool is_update) {
  for (const uint64_t end = address + size; address < end;) {
    const uint64_t first = address / kPageBytes * kPageBytes;
    Page& page = pages_[first];
    for (; address < std::min(end, first + kPageBytes); ++address)
      (is_update ? page.updated : page.stored).set(address - first);
  }
}

void Footprint::on_access(const machine::Site& site, const machine::Step& step, const machine::WarpAccess& access) {
  if (access.direction == machine::Direction::kRead) return;
  const bool is_sum = adds_floats_atomically(*site.instruction);
  for (const uint32_t lane : machine::SetBits(access.lanes)) {
    const std::optional<uint64_t> address = address_of(access.at[lane]);
    if (!address) continue;
    mark(*address, access.size, access.direction == machine::Direction::kAtomic);
    if (is_sum) add_terms(site, step, access.warp * machine::kWarpSize + lane, *address, access.at[lane]);
  }
}

void Footprint::on_copy(const machine::Site& /*site*/, const machine::Step& /*step*/, const machine::AsyncCopy& copy) {
  if (const std::optional<uint64_t> address = address_of(copy.to)) mark(*address, copy.size, copy.reduces);
}

void Footprint::add_terms(const machine::Site& site, const machine::Step& step, uint32_t thread, uint64_t address,
                          const std::byte* at) {
  const isa::Type type = site.instruction->mnemonic->type();
  const numerics::Format format = isa::element_format_of(type).value_or(numerics::kF32);
  const size_t size = format.width() / 8;
  for (const ir::Value& value : site.instruction->operand("b")->values) {
    Uint128 bits = value.reg == nullptr
                       ? value.bits
                       : step.registers.read(step.block.config.kernel.slot_of(*value.reg, *site.code), thread);
    for (size_t done = 0; done < isa::bytes_of(type);
         done += size, address += size, at += size, bits >>= format.width()) {
      Sum& sum = sums_.try_emplace(address, Sum{format, 1, std::abs(number_in(format, {at, size}))}).first->second;
      ++sum.terms;
      sum.magnitudes += std::abs(value_of(format, static_cast<uint64_t>(bits) & low_bits(format.width())));
    }
  }
}

bool Footprint::has_own_results() const {
  return std::ranges::any_of(pages_,
                             [](const auto& page) { return (page.second.stored & ~page.second.updated).any(); });
}

void Footprint::keep_own_results(const Outcome& expected, Outcome& actual) const {
  Outcome whole{.buffers = std::exchange(actual.buffers, expected.buffers)};
  for (const auto& [address, page] : pages_) {
    const std::span<const std::byte> from = bytes_at(whole, address, kPageBytes);
    const std::span<std::byte> to = bytes_at(actual, address, kPageBytes);
    for (size_t i = 0; i < to.size(); ++i) {
      if (page.stored[i] && !page.updated[i]) to[i] = from[i];
    }
  }
}

bool Footprint::excuse_sums(const Outcome& expected, Outcome& actual) const {
  bool has_excused = false;
  for (const auto& [address, sum] : sums_) {
    const std::span<const std::byte> ours = bytes_at(expected, address, sum.format.width() / 8);
    const std::span<std::byte> theirs = bytes_at(actual, address, ours.size());
    // In any order, each addition errs by at most half an ulp of all the magnitudes, or by a flushed subnormal.
    const double each =
        std::ldexp(sum.magnitudes, -sum.format.fraction_bits) + 2 * value_of(sum.format, sum.format.least_normal());
    const double distance = std::abs(number_in(sum.format, ours) - number_in(sum.format, theirs));
    if (std::ranges::equal(ours, theirs) || !(distance <= each * static_cast<double>(sum.terms))) continue;
    std::ranges::copy(ours, theirs.begin());
    has_excused = true;
  }
  return has_excused;
}

}  // namespace ptxrun::crosscheck
