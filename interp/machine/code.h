// A kernel as lowered for execution. ops/lower.h builds it, and it does not change while it runs.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <typeindex>
#include <unordered_map>
#include <vector>

#include "interp/ir/link.h"
#include "interp/isa/profile.h"
#include "interp/machine/op.h"

namespace ptxrun::machine {

class Image;
struct Code;

/// One PTX instruction, as observers know it. Only a kernel that was lowered as observed has sites.
struct Site {
  const ir::Instruction* instruction = nullptr;
  const Code* code = nullptr;
  uint32_t number = 0;  ///< Its index in Kernel::sites.
  std::optional<Slot> guard;
  const ir::Function* entry = nullptr;  ///< Of its kernel.
};

/// Where an argument or result of a call lives: in registers, or else in the function's stack frame.
struct ParameterLocation {
  std::vector<Slot> slots;
  uint32_t frame_offset = 0;
  uint32_t size = 0;  ///< Zero for a parameter that takes its size from the argument.
};

/// Where the caller keeps the results and arguments of one `call`.
struct CallSite {
  std::vector<ParameterLocation> results;
  std::vector<ParameterLocation> inputs;
};

/// The ops, from `begin` up to `end`, over which a slot is live. The SpinDetector hashes only these values.
struct LiveRange {
  static constexpr uint32_t kNoRegister = ~0U;

  Slot slot;
  uint32_t reg = kNoRegister;  ///< By index in the function; kNoRegister for others, such as the carry flag.
  uint32_t begin = 0;
  uint32_t end = ~0U;
};

/// One lowered function: its ops, and the layout of the registers and stack frame of each of its activations.
struct Code {
  const ir::Function* function = nullptr;
  uint32_t number = 0;  ///< Within its kernel.
  std::optional<ir::SystemCall> system_call;
  std::vector<Op> ops;
  std::vector<ParameterLocation> results;
  std::vector<ParameterLocation> inputs;
  std::deque<CallSite> call_sites;
  std::deque<std::vector<uint32_t>> jump_tables;
  uint32_t first_counter = 0;  ///< In a counted kernel. See counters.h.

  uint32_t register_bytes = 0;  ///< For one warp.
  uint32_t uniform_bytes = 0;
  std::vector<CacheLine> constants;
  /// Registers that may be read before they are written. They start as zero, or as a variation says.
  std::vector<Slot> maybe_uninitialized;
  std::vector<LiveRange> live_ranges;
  /// Registers that may hold an address from before it was rounded down to its word. See ops/partial_access.h.
  std::vector<Slot> rounded_addresses;

  uint32_t frame_size = 0;
  uint32_t frame_alignment = 16;
  uint64_t least_gpu_frame = 0;  ///< The least that a GPU takes for a call: its .local variables and a return address.
  Slot frame_pointer;            ///< The .local address of the frame's variables.
  Slot stack_pointer;            ///< The lowest .local address in use; alloca moves it.

  // These two are filled only for an observed kernel, in which no two registers share a slot.
  std::vector<Slot> register_slots;  ///< By index in the function.
  std::unordered_map<const ir::Variable*, uint32_t> frame_offsets;

  /// A listing of its ops, under the instructions that they come from.
  std::string text() const;
};

/// An entry and the functions that it can call, with the layout of the memory and registers that they share.
struct Kernel {
  isa::Profile profile;
  std::deque<Code> functions;                            ///< The entry first.
  std::unordered_map<uint64_t, const Code*> by_address;  ///< The targets of indirect calls.
  uint32_t module_register_bytes = 0;                    ///< For one warp.
  uint32_t module_local_bytes = 0;                       ///< At the top of each thread's stack.
  uint32_t shared_begin = 0;                             ///< The lowest .shared address that the kernel may use.
  /// It names no shared variable, so it addresses dynamic shared memory from 0 or from a hard-coded base.
  bool has_bare_shared_addresses = false;
  uint32_t dynamic_shared_offset = 0;  ///< The .shared address after the static variables.
  uint32_t static_shared_bytes = 0;    ///< Without the gaps that a variation adds.
  uint32_t parameter_base = 0;         ///< The .param address of the first parameter.
  std::vector<uint32_t> parameter_offsets;
  uint32_t parameter_bytes = 0;
  uint64_t constant_bank = 0;  ///< The generic address of .const address 0.

  /// Even with no race, its blocks can tell in which order they run, or wait for each other.
  bool sees_block_order = false;
  bool needs_one_core = false;    ///< It does something that a Speculation cannot undo or put in order.
  bool may_signal_host = false;   ///< It has strong accesses, by which it may talk to the host through mapped memory.
  bool cancels_clusters = false;  ///< It uses cluster launch control.

  const Image* image = nullptr;
  /// The address of each shared variable, kernel parameter and module-scope local variable, in its own state space.
  std::unordered_map<const ir::Variable*, uint64_t> addresses;
  std::unordered_map<const ir::Register*, Slot> module_registers;
  std::deque<Site> sites;      ///< Empty unless it is observed.
  uint32_t counter_count = 0;  ///< Zero unless it is counted.
  mutable std::map<std::type_index, std::shared_ptr<void>> analyses;

  /// What an observer has worked out about the kernel. It is made as `T(kernel)`, once for all its launches.
  template <class T>
  T& analysis() const {
    std::shared_ptr<void>& kept = analyses[typeid(T)];
    if (kept == nullptr) kept = std::make_shared<T>(*this);
    return *static_cast<T*>(kept.get());
  }
  /// For an observed kernel.
  Slot slot_of(const ir::Register& reg, const Code& code) const {
    return reg.module_scope ? module_registers.at(&reg) : code.register_slots[reg.index];
  }
  /// The stack that a GPU sets aside whatever its limit is, or somewhat more: a frame for each function.
  uint64_t static_stack_bytes() const {
    uint64_t bytes = module_local_bytes;
    for (const Code& code : functions) bytes += code.least_gpu_frame;
    return bytes;
  }
  bool has_instruction(bool (*is_wanted)(const ir::Instruction&)) const {
    const auto has_it = [&](const Code& code) { return std::ranges::any_of(code.function->body, is_wanted); };
    return std::ranges::any_of(functions, has_it);
  }
  const Code& entry() const { return functions.front(); }
};

}  // namespace ptxrun::machine
