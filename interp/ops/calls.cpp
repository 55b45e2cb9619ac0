#include <fmt/format.h>

#include "interp/machine/addressing.h"
#include "interp/machine/system_calls.h"
#include "interp/ops/control.h"

namespace ptxrun::ops {
namespace {

using machine::Activation;
using machine::Block;
using machine::CallSite;
using machine::Code;
using machine::ParameterLocation;

constexpr uint32_t kMaxCallDepth = 32768;

struct Call {
  const CallSite* site;
  const Code* callee;  ///< Null for an indirect call, whose only slot holds the address.

  std::string text() const { return callee != nullptr ? std::string(callee->function->name) : ""; }
};

/// The registers or stack memory of one argument or result, in one activation.
class ParameterStorage {
 public:
  ParameterStorage(Block& block, const Activation& activation, const ParameterLocation& location)
      : block_(block), activation_(activation), location_(location) {}

  bool in_memory() const { return location_.slots.empty(); }
  uint32_t local_address(uint32_t thread) const {
    return activation_.registers.read32(activation_.code->frame_pointer, thread) + location_.frame_offset;
  }
  std::byte* memory(uint32_t thread) const { return block_.local.at(thread, local_address(thread)); }

  /// Reads up to 16 bytes, which is all that registers can hold.
  Uint128 read(uint32_t thread) const {
    if (in_memory()) return load_bits({memory(thread), std::min<size_t>(location_.size, sizeof(Uint128))});
    Uint128 value = 0;
    for (size_t i = 0; i < location_.slots.size(); ++i) {
      const uint32_t unused = 128 - element_bits();
      value |= activation_.registers.read(location_.slots[i], thread) << unused >> unused << (i * element_bits());
    }
    return value;
  }
  void write(uint32_t thread, Uint128 value) const {
    if (in_memory()) return store_bits({memory(thread), std::min<size_t>(location_.size, sizeof(Uint128))}, value);
    for (size_t i = 0; i < location_.slots.size(); ++i)
      activation_.registers.write(location_.slots[i], thread, value >> (i * element_bits()));
  }

  void copy_to(const ParameterStorage& to, const ThreadSet& threads) const {
    if (is_one_cell<uint32_t>() && to.is_one_cell<uint32_t>()) return copy_cells<uint32_t>(to, threads);
    if (is_one_cell<uint64_t>() && to.is_one_cell<uint64_t>()) return copy_cells<uint64_t>(to, threads);
    if (is_on_stacks<uint32_t>() && to.is_on_stacks<uint32_t>()) return copy_on_stacks<uint32_t>(to, threads);
    if (is_on_stacks<uint64_t>() && to.is_on_stacks<uint64_t>()) return copy_on_stacks<uint64_t>(to, threads);
    copy_by_thread(to, threads);
  }

 private:
  template <class Cell>
  bool is_one_cell() const {
    return location_.size == sizeof(Cell) && location_.slots.size() == 1 &&
           location_.slots.front().cell_size == sizeof(Cell);
  }
  template <class Cell>
  void copy_cells(const ParameterStorage& to, const ThreadSet& threads) const {
    const auto source = activation_.registers.column<Cell>(location_.slots.front());
    const auto target = to.activation_.registers.column<Cell>(to.location_.slots.front());
    for (const uint32_t warp : threads.warps()) {
      WarpCells<Cell> values;
      for (uint32_t lane = 0; lane < kWarpSize; ++lane) values[lane] = source[warp][lane];
      target.set(warp, threads[warp], values);
    }
  }
  /// Whether it is one cell at the same address in every stack, as a scalar is under observers.
  template <class Cell>
  bool is_on_stacks() const {
    return in_memory() && location_.size == sizeof(Cell) && activation_.code->frame_pointer.is_uniform();
  }
  template <class Cell>
  [[gnu::noinline]] void copy_on_stacks(const ParameterStorage& to, const ThreadSet& threads) const {
    const std::byte* const source = memory(0);
    std::byte* const target = to.memory(0);
    const size_t stride = block_.local.stack_size();
    threads.for_each(
        [=](uint32_t thread) { store_as(target + thread * stride, load_as<Cell>(source + thread * stride)); });
  }
  [[gnu::noinline]] void copy_by_thread(const ParameterStorage& to, const ThreadSet& threads) const {
    threads.for_each([&](uint32_t thread) {
      if (in_memory() && to.in_memory()) {
        std::memmove(to.memory(thread), memory(thread), location_.size);
      } else {
        to.write(thread, read(thread));
      }
    });
  }

  uint32_t element_bits() const { return 8 * location_.size / static_cast<uint32_t>(location_.slots.size()); }

  Block& block_;
  const Activation& activation_;
  const ParameterLocation& location_;
};

bool is_discarded(const ParameterLocation& result) { return result.size == 0; }

/// The checker and the linker vouch only for direct calls.
bool suits(const CallSite& site, const Code& callee) {
  const auto fits = [](const ParameterLocation& actual, const ir::Parameter& formal) {
    return actual.size == formal.size || is_discarded(actual) || (formal.size == 0 && actual.slots.empty());
  };
  const ir::Signature& signature = callee.function->signature;
  std::span inputs(signature.inputs);
  if (inputs.size() == site.inputs.size() + 1 && inputs.back().size == 0) inputs = inputs.first(site.inputs.size());
  return std::ranges::equal(site.inputs, inputs, fits) && std::ranges::equal(site.results, signature.results, fits);
}

[[gnu::noinline]] void call_system(const CallSite& site, const Code& callee, const Step& step,
                                   const ThreadSet& threads) {
  const Activation& caller = *step.block.here().activation;
  std::vector<Uint128> arguments(site.inputs.size());
  threads.for_each([&](uint32_t thread) {
    for (size_t i = 0; i < arguments.size(); ++i) {
      const ParameterStorage argument(step.block, caller, site.inputs[i]);
      arguments[i] = site.inputs[i].size <= sizeof(Uint128)
                         ? argument.read(thread)
                         : machine::window_of(step.block.grid, isa::Space::kLocal) + argument.local_address(thread);
    }
    const uint64_t result = machine::run_system_call(callee, step, thread, arguments);
    for (const ParameterLocation& location : site.results) {
      if (!is_discarded(location)) ParameterStorage(step.block, caller, location).write(thread, result);
    }
  });
}

[[noreturn, gnu::noinline]] void overflow(const Activation& caller, const ThreadSet& threads) {
  throw ThreadFault{FaultKind::kStackOverflow, threads.first_thread(),
                    fmt::format("calls are nested {} deep{}", caller.depth,
                                caller.depth < kMaxCallDepth ? ", and their registers exceed 2 GiB" : "")};
}

[[noreturn, gnu::noinline]] void exceed_stack_limit(const Activation& callee, const ThreadSet& threads) {
  throw ThreadFault{FaultKind::kStackOverflow, threads.first_thread(),
                    fmt::format("{} nested calls need at least {} bytes of stack on a GPU, which is far more than "
                                "cudaLimitStackSize allows",
                                callee.depth, callee.least_gpu_stack)};
}

void enter(const CallSite& site, const Code& code, const Step& step, const ThreadSet& threads) {
  if (code.system_call) return call_system(site, code, step, threads);
  Block& block = step.block;
  const Activation& caller = *block.here().activation;
  Activation* const callee =
      caller.depth < kMaxCallDepth ? block.calls.enter(block.here(), code, threads.size()) : nullptr;
  if (callee == nullptr) overflow(caller, threads);
  if (callee->least_gpu_stack > block.config.stack_limit) exceed_stack_limit(*callee, threads);
  const bool passes_unsized = !site.inputs.empty() && code.inputs[site.inputs.size() - 1].size == 0;
  const uint64_t frame_size = uint64_t{code.frame_size} + (passes_unsized ? site.inputs.back().size : 0);
  const auto push_frame = [&](uint32_t thread) {
    return block.push(thread, step.registers.read32(caller.code->stack_pointer, thread), frame_size,
                      code.frame_alignment);
  };
  if (code.frame_pointer.is_uniform()) {
    const uint32_t frame = push_frame(threads.first_thread());
    callee->registers.fill(code.frame_pointer, threads, frame);
    callee->registers.fill(code.stack_pointer, threads, frame);
  } else {
    threads.for_each([&](uint32_t thread) {
      const uint32_t frame = push_frame(thread);
      callee->registers.write(code.frame_pointer, thread, frame);
      callee->registers.write(code.stack_pointer, thread, frame);
    });
  }
  block.preset_registers(*callee, threads);
  for (size_t i = 0; i < site.inputs.size(); ++i) {
    ParameterStorage(block, caller, site.inputs[i]).copy_to(ParameterStorage(block, *callee, code.inputs[i]), threads);
  }
  block.config.observers.tell<&machine::Observer::on_call>(Step{block, step.registers, threads}, *callee, site);
  block.scheduler.move(threads, {callee, 0});
}

void call_directly(const Op& /*op*/, const Step& step, Call call) {
  enter(*call.site, *call.callee, step, step.threads);
}

void call_indirectly(const Op& op, const Step& step, Call call) {
  const CallSite& site = *call.site;
  const auto& functions = step.block.config.kernel.by_address;
  for_each_value_of(op.slots[0], step, [&](uint64_t address, const ThreadSet& threads) {
    const auto found = functions.find(address);
    if (found == functions.end()) {
      throw ThreadFault{FaultKind::kBadFunctionAddress, threads.first_thread(),
                        fmt::format("{:#x} is not the address of a function in this kernel's module", address)};
    }
    if (!suits(site, *found->second)) {
      throw illegal_instruction(threads.first_thread(), "'{}' does not match this call's prototype",
                                found->second->function->name);
    }
    enter(site, *found->second, step, threads);
  });
}

void return_from_call(const Op& /*op*/, const Step& step) {
  Block& block = step.block;
  Activation* const callee = block.here().activation;
  const machine::Position call = block.here().caller();
  const CallSite& site = *call.op().get<Call>().site;
  for (size_t i = 0; i < site.results.size(); ++i) {
    if (is_discarded(site.results[i])) continue;
    ParameterStorage(block, *callee, callee->code->results[i])
        .copy_to(ParameterStorage(block, *call.activation, site.results[i]), step.threads);
  }
  block.config.observers.tell<&machine::Observer::on_return>(step, site);
  block.calls.leave(callee, step.threads.size());
  block.scheduler.move(step.threads, call.next());
}

ParameterLocation location_of(Emitter& e, const ir::Operand& operand) {
  const ir::Value& first = operand.values.front();
  if (first.kind == ir::Value::Kind::kSink) return {};
  if (first.variable != nullptr) {
    const auto slot = e.frame().register_for(*first.variable);
    return {slot ? Slots{*slot} : Slots(), e.frame().offset_of(*first.variable).value_or(0),
            static_cast<uint32_t>(first.variable->size)};
  }
  return {e.slots(operand), 0, static_cast<uint32_t>(operand.values.size()) * isa::bytes_of(operand.type)};
}

}  // namespace

void lower_call(Emitter& emitter) {
  const auto& operands = emitter.instruction().operands;
  const size_t callee_index = emitter.instruction().callee_index();
  CallSite& site = emitter.code().call_sites.emplace_back();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i != callee_index) (i < callee_index ? site.results : site.inputs).push_back(location_of(emitter, operands[i]));
  }
  const ir::Value& callee = operands[callee_index].values.front();
  if (callee.function == nullptr)
    return emitter.emit<call_indirectly>({emitter.source(callee, Type::kU64)}, Call{&site, nullptr});
  emitter.emit(vectorized<call_directly>(emitter.options()), {},
               Call{&site, &emitter.layout().code_of(*callee.function)});
}

Handler<NoParameters> return_handler(const Options& options) { return vectorized<return_from_call>(options); }

}  // namespace ptxrun::ops
