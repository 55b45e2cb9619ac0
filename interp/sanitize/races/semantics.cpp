#include "interp/sanitize/races/semantics.h"

#include <algorithm>
#include <utility>

#include "interp/ir/used_bytes.h"
#include "support/text.h"

namespace ptxrun::sanitize {
namespace {

using isa::Mnemonic;
using Role = Semantics::Role;
using Queue = Semantics::Queue;

Scope scope_of(const Mnemonic& mnemonic) {
  return mnemonic.has(Modifier::kCta)       ? Scope::kBlock
         : mnemonic.has(Modifier::kCluster) ? Scope::kCluster
                                            : Scope::kDevice;
}

Semantics of_access(const ir::Instruction& instruction, const std::vector<bool>& is_read) {
  using enum Modifier;
  const Mnemonic& mnemonic = *instruction.mnemonic;
  const bool is_atomic = mnemonic.is(Opcode::kAtom, Opcode::kRed);
  const bool is_ordered = mnemonic.has(kRelaxed, kAcquire, kRelease, kAcqRel);
  Semantics access{.scope = scope_of(mnemonic),
                   .is_strong = is_atomic || is_ordered || mnemonic.has(Modifier::kVolatile)};
  access.stores = is_atomic || mnemonic.is(Opcode::kSt);
  if (!is_atomic) access.element_size = static_cast<uint8_t>(isa::bytes_of(mnemonic.type()));
  access.acquires = mnemonic.has(Modifier::kAcquire, Modifier::kAcqRel);
  access.releases = mnemonic.has(Modifier::kRelease, Modifier::kAcqRel);
  access.observes = access.is_strong && instruction.operand("d") != nullptr;
  access.is_non_coherent = mnemonic.has(Modifier::kNc) || mnemonic.is(Opcode::kLdu);
  access.reads_constants = mnemonic.space() == isa::Space::kConst || mnemonic.space() == isa::Space::kParam;
  if (mnemonic.is(Opcode::kAtom)) {
    const ir::Register* const result = instruction.operands.front().values.front().reg;
    const ir::Value& operand = instruction.operand("b")->values.front();
    const bool adds_zero =
        mnemonic.has(Modifier::kAdd) && operand.kind == ir::Value::Kind::kConstant && operand.bits == 0;
    access.is_ticket = !is_ordered && mnemonic.has(Modifier::kAdd, Modifier::kInc, Modifier::kDec) && !adds_zero &&
                       result != nullptr && (result->module_scope || is_read[result->index]);
  }
  return access;
}

Semantics of_fence(const Mnemonic& mnemonic) {
  return {.role = Role::kFence,
          .scope = scope_of(mnemonic),
          .acquires = !mnemonic.has(Modifier::kRelease),
          .releases = !mnemonic.has(Modifier::kAcquire)};
}

Semantics of_mbarrier(const Mnemonic& mnemonic) {
  const std::string_view name = mnemonic.name();
  if (name == "mbarrier.init") return {.role = Role::kMbarrierInit, .stores = true};
  if (name == "cp.async.mbarrier.arrive")
    return {.role = Role::kMbarrierAfterCopies, .is_strong = true, .observes = true};
  const bool tests = contains(name, "_wait");
  return {.role = tests ? Role::kMbarrierTest : Role::kMbarrierChange,
          .is_strong = true,
          .acquires = tests && !mnemonic.has(Modifier::kRelaxed),
          .releases = contains(name, "arrive") && !mnemonic.has(Modifier::kRelaxed),
          .observes = true,
          .reaches_cluster = mnemonic.has(Modifier::kCluster)};
}

Semantics of_async(const ir::Instruction& instruction) {
  const Mnemonic& mnemonic = *instruction.mnemonic;
  const std::string_view name = mnemonic.name();
  const bool is_product = mnemonic.first_word() == "wgmma";
  const bool is_bulk = contains(name, "bulk");
  Semantics work{.queue = is_product ? Queue::kProducts : is_bulk ? Queue::kBulkCopies : Queue::kCopies};
  work.role = name.ends_with("commit_group") ? Role::kCommit
              : name.ends_with("wait_group") ? Role::kWait
              : name.ends_with("wait_all")   ? Role::kCommitAndWait
                                             : Role::kOther;
  work.is_strong = mnemonic.has(Modifier::kReduce) || mnemonic.first_word() == "red";
  work.by_whole_warp = is_product;
  work.is_async_proxy = is_product || is_bulk;
  work.waits_for_reads = mnemonic.has(Modifier::kRead);
  if (const ir::Operand* pending = instruction.operand("pending"))
    work.pending = static_cast<uint32_t>(pending->values.front().bits);
  return work;
}

Semantics of_instruction(const ir::Instruction& instruction, const std::vector<bool>& is_read) {
  if (instruction.is_call()) return {};
  const Mnemonic& mnemonic = *instruction.mnemonic;
  const std::string_view name = mnemonic.name();
  const std::string_view family = name_of(mnemonic.family());
  if (is_one_of(name, {"ld", "ldu", "st", "atom", "red"})) return of_access(instruction, is_read);
  if (is_one_of(name, {"fence", "membar"})) return of_fence(mnemonic);
  if (name == "fence.proxy" && mnemonic.has(Modifier::kAsync, Modifier::kAsyncGeneric))
    return {.role = Role::kProxyFence};
  if (name == "bar.warp") return {.role = Role::kWarpBarrier};
  if (name == "barrier.cluster.arrive")
    return {.role = Role::kClusterArrival, .releases = !mnemonic.has(Modifier::kRelaxed)};
  if (name == "barrier.cluster.wait") return {.role = Role::kClusterWait};
  if (family == "mbarrier") return of_mbarrier(mnemonic);
  if (is_one_of(family, {"async", "tensor_copy", "wgmma"})) return of_async(instruction);
  return {.stores = name == "stmatrix" || name.starts_with("wmma.store"),
          .by_whole_warp = is_one_of(family, {"matrix", "wmma"})};
}

/// By index, for the function's own registers.
std::vector<bool> registers_read_in(const ir::Function& function) {
  std::vector<bool> is_read(function.registers.size());
  const auto note = [&](const ir::Register* reg) {
    if (reg != nullptr && !reg->module_scope) is_read[reg->index] = true;
  };
  for (const ir::Instruction& instruction : function.body) {
    ir::for_each_value(instruction,
                       [&](const ir::Value& value, bool is_written) { note(is_written ? nullptr : value.reg); });
  }
  for (const ir::Parameter& result : function.signature.results) std::ranges::for_each(result.registers, note);
  return is_read;
}

}  // namespace

std::vector<Semantics> semantics_of(const machine::Kernel& kernel) {
  std::vector<Semantics> all;
  all.reserve(kernel.sites.size());
  const machine::Code* code = nullptr;
  std::vector<bool> is_read;
  std::optional<ir::UsedBytes> used;
  for (const machine::Site& site : kernel.sites) {
    if (std::exchange(code, site.code) != site.code) {
      is_read = registers_read_in(*code->function);
      used.emplace(*code->function);
    }
    Semantics& meaning = all.emplace_back(of_instruction(*site.instruction, is_read));
    if (site.instruction->is(Opcode::kLd) && !meaning.is_strong) meaning.used_bytes = used->of(*site.instruction);
  }
  return all;
}

}  // namespace ptxrun::sanitize
