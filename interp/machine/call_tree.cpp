#include "interp/machine/call_tree.h"

#include <algorithm>

namespace ptxrun::machine {
namespace {

constexpr uint64_t kMaxRegisterBytes = uint64_t{2} << 30;

size_t lines_for(uint64_t bytes) { return (bytes + sizeof(CacheLine) - 1) / sizeof(CacheLine); }

/// These are Myers's skew-binary ancestors: two skips of one length, and a step, make the next longer skip.
Activation* far_caller_for_callee_of(Activation& caller) {
  const Activation& next = *caller.far_caller;
  return caller.depth - next.depth == next.depth - next.far_caller->depth ? next.far_caller : &caller;
}

}  // namespace

bool Position::is_before_across_calls(Position other) const {
  struct Walk {
    Position at;
    const Code* inside = nullptr;
    void up() { *this = {at.caller(), at.activation->code}; }
    auto key() const { return std::pair(at.pc, inside != nullptr ? inside->number + 1 : 0); }
  };
  Walk a{*this};
  Walk b{other};
  // A skip always falls short of where they fork, so the last move of each is a step, which sets its key.
  while (a.at.activation != b.at.activation) {
    Activation*& deeper = (a.at.activation->depth >= b.at.activation->depth ? a : b).at.activation;
    Activation*& higher = (&deeper == &a.at.activation ? b : a).at.activation;
    if (deeper->far_caller->depth > higher->depth) {
      deeper = deeper->far_caller;
    } else if (deeper->depth == higher->depth && deeper->far_caller != higher->far_caller) {
      deeper = deeper->far_caller;
      higher = higher->far_caller;
    } else {
      (&deeper == &a.at.activation ? a : b).up();
    }
  }
  return a.key() < b.key();
}

CallTree::CallTree(const Kernel& kernel, uint32_t warps)
    : warps_(warps),
      module_registers_(lines_for(uint64_t{kernel.module_register_bytes} * warps)),
      unused_(kernel.functions.size()) {}

void CallTree::clear(Variation variation) { variation.fill(std::as_writable_bytes(std::span(module_registers_)), 0); }

Activation* CallTree::enter(Position call, const Code& code, uint32_t threads) {
  Activation* const caller = call.activation;
  if (caller != nullptr) {
    for (Activation* callee : caller->callees) {
      if (callee->call_pc != call.pc || callee->code != &code) continue;
      callee->threads += threads;
      return callee;
    }
  }
  std::vector<Activation*>& unused = unused_[code.number];
  if (unused.empty()) {
    const uint64_t bytes = uint64_t{code.register_bytes} * warps_ + code.uniform_bytes;
    if (caller != nullptr && register_bytes_ + bytes > kMaxRegisterBytes) return nullptr;
    register_bytes_ += bytes;
    Activation& made = activations_.emplace_back();
    made.code = &code;
    made.storage.resize(lines_for(bytes));
    made.registers = Registers(made.storage.data() + lines_for(code.uniform_bytes), module_registers_.data(),
                               code.constants.data(), made.storage.data(), warps_);
    unused.push_back(&made);
  }
  Activation* const activation = unused.back();
  unused.pop_back();
  activation->caller = caller;
  activation->far_caller = caller != nullptr ? far_caller_for_callee_of(*caller) : activation;
  activation->call_pc = call.pc;
  activation->depth = caller != nullptr ? caller->depth + 1 : 0;
  activation->threads = threads;
  activation->least_gpu_stack = code.least_gpu_frame + (caller != nullptr ? caller->least_gpu_stack : 0);
  if (caller != nullptr) caller->callees.push_back(activation);
  return activation;
}

void CallTree::leave(Activation* activation, uint32_t threads) {
  activation->threads -= threads;
  if (activation->threads != 0) return;
  if (activation->caller != nullptr) std::erase(activation->caller->callees, activation);
  unused_[activation->code->number].push_back(activation);
}

}  // namespace ptxrun::machine
