#include "interp/ops/handles.h"

#include <fmt/format.h>

#include "interp/machine/address_names.h"
#include "interp/machine/addressing.h"
#include "interp/machine/block.h"
#include "interp/machine/host.h"
#include "interp/machine/spin_detector.h"

namespace ptxrun::ops {
namespace {

using texture::Descriptor;

struct Reference {
  const ir::Variable* variable;
  uint64_t address;
};

void load_reference(const Op& op, const Step& step, Reference reference) {
  const auto [variable, address] = reference;
  const auto value = load_as<uint64_t>(step.block.config.memory.region_near(address).at(address));
  if (value == 0) throw illegal_instruction(step.threads.first_thread(), "nothing is bound to '{}'", variable->name);
  step.registers.fill(op.slots[0], step.threads, value);
}

void stop_at_unimplemented(const Op& /*op*/, const Step& step, const char* what) {
  throw_unimplemented(step.threads.first_thread(), what);
}

}  // namespace

Slot read_reference(Emitter& emitter, const ir::Variable& variable) {
  const Slot value = emitter.temporary(Type::kU64);
  if (variable.module_scope && !variable.is_array) {
    emitter.emit<load_reference>({value}, Reference{&variable, emitter.layout().image().address_of(variable)});
  } else {
    emit_unimplemented(emitter, "a .texref, .samplerref or .surfref that is a parameter or an array");
  }
  return value;
}

void emit_unimplemented(Emitter& emitter, const char* what) { emitter.emit<stop_at_unimplemented>({}, what); }

void throw_unimplemented(uint32_t thread, const char* what) {
  throw ThreadFault{FaultKind::kUnimplemented, thread, fmt::format("ptxrun cannot run {}", what)};
}

const texture::Texture& Handles::of(uint32_t thread) {
  const uint64_t handle = step_.registers.read64(slot_, thread);
  if (handle == handle_) return texture_;
  const machine::GlobalMemory& memory = step_.block.config.memory;
  const std::string_view noun = kind_ == Descriptor::Kind::kTexture ? "texture" : "surface";
  const uint64_t address = handle & ~(Descriptor::kTexrefBit | Descriptor::kSurfrefBit);
  const machine::Region region = memory.region_near(address);
  if (region.writable || region.base != address || region.size != sizeof(Descriptor) ||
      load_as<Descriptor::Kind>(region.host) != kind_) {
    throw illegal_instruction(thread, "{:#x} is not the handle of a {}: it is {}", handle, noun,
                              machine::describe_address(memory, address));
  }
  const auto descriptor = load_as<Descriptor>(region.host);
  const machine::Region texels = memory.region_spanning(descriptor.address, descriptor.image.bytes());
  if (!texels.contains(descriptor.address, descriptor.image.bytes())) {
    throw ThreadFault{
        FaultKind::kOutOfBounds, thread,
        fmt::format("the {} bytes of this {} are not all allocated; the first is {}", descriptor.image.bytes(), noun,
                    machine::describe_address(memory, descriptor.address))};
  }
  if (const machine::Host* const host = step_.block.config.host) {
    const std::string why = host->why_unreachable(descriptor.address, descriptor.image.bytes(), /*writes=*/false);
    if (!why.empty())
      throw ThreadFault{FaultKind::kOutOfBounds, thread, fmt::format("the memory of this {} is at {}", noun, why)};
  }
  if (machine::SpinDetector* const detector = step_.block.grid.spin_detector)
    detector->watch({descriptor.address, descriptor.image.bytes(), texels.at(descriptor.address)});
  if (machine::RangeLog* const log = machine::log_for(step_.block.grid, texels)) log->allow_any_read();
  handle_ = handle;
  return texture_ = {descriptor, texels.at(descriptor.address)};
}

}  // namespace ptxrun::ops
