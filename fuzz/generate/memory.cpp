// Loads, stores and atomics. A thread touches only its own memory, except in updates that commute.
#include <fmt/format.h>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "fuzz/generate/private_memory.h"

namespace ptxrun::fuzz {
namespace {

// .lu lets the cache drop a line, and st.param belongs to calls.
bool is_usable_access(const Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.is(Opcode::kLd, Opcode::kLdu, Opcode::kSt) && size_of(mnemonic) <= kWidestAccess &&
         !mnemonic.has(kLu, kParamFunc, kL2EvictNormal, kL2EvictFirst, kL2EvictLast) &&
         (!mnemonic.has(Effect::kStore) || mnemonic.space() != Space::kParam);
}

}  // namespace

void write_access(Builder& b) {
  static const Forms any(Family::kMemory, is_usable_access);
  static const Forms plain(Family::kMemory, [](const Mnemonic& mnemonic) {
    return is_usable_access(mnemonic) && !has_cache_hint(mnemonic) &&
           !mnemonic.has(Effect::kStrong, Effect::kNonCoherent);
  });
  const Mnemonic mnemonic = b.program.pick(b.random.percent(70) ? plain : any);
  const bool is_uniform = mnemonic.is(Opcode::kLdu);
  if (!mnemonic.has(Effect::kNonCoherent)) return write_guardable(b, mnemonic, {{"a", address_for(b, mnemonic)}});
  const std::string base = is_uniform ? b.input_buffer() : b.own_input();
  write_guardable(b, mnemonic, {{"a", address(base, b.program.add_input(mnemonic.type(), elements_of(mnemonic)))}});
}

void write_atomic(Builder& b) {
  static const Forms forms(
      Family::kAtomic, [](const Mnemonic& each) { return each.space() != Space::kShared || !has_cache_hint(each); });
  const Mnemonic mnemonic = b.program.pick(forms);
  const std::string location = address_for(b, mnemonic);
  write_guardable(b, mnemonic, {{"a", location}});
  Type type = mnemonic.type();
  if (!isa::element_format_of(type)) return;
  // Memory must not keep a NaN's unspecified bits, so the value is loaded and then overwritten.
  const uint32_t count = std::min(elements_of(mnemonic), 4U);
  if (elements_of(mnemonic) == 8) type = type == Type::kF16 ? Type::kF16x2 : Type::kBf16x2;
  const std::string space =
      mnemonic.space() == Space::kGeneric ? "" : fmt::format(".{}", isa::name_of(mnemonic.space()));
  const std::string modifiers = typed(space + vector_suffix(count), bits_type(type));
  b.emit("ld" + modifiers, {b.result_vector(type, count), location});
  b.emit("st" + modifiers, {location, b.source_vector(bits_type(type), count)});
}

// Every thread updates one word, which the compiler turns into a reduction across the warp.
void write_contended_atomic(Builder& b) {
  using enum Modifier;
  static const Forms forms(Family::kAtomic, [](const Mnemonic& mnemonic) {
    return mnemonic.space() != Space::kShared && !isa::element_format_of(mnemonic.type()) &&
           mnemonic.has(kAdd, kMin, kMax, kAnd, kOr, kXor);
  });
  if (b.program.contended_bytes_used == ProgramState::kContendedBytes) return write_common_integer(b);
  Mnemonic mnemonic = b.program.pick(forms);
  // Narrower scopes are not atomic between blocks.
  while (mnemonic.has(Modifier::kCta, Modifier::kCluster) && b.mix.blocks > 1) mnemonic = forms.pick(b.random);
  const std::string location = address(b.output_buffer(), b.program.contended_bytes_used);
  b.program.contended_bytes_used += sizeof(uint64_t);
  write_guardable(b, mnemonic, {{"a", location}, {"d", b.temporary(mnemonic.type())}});
}

void write_alloca(Builder& b) {
  const std::string saved = b.compute("stacksave.u64", Type::kB64, {});
  const std::string extra = b.compute("cvt.u64.u32", Type::kB64, {b.masked(63)});
  const std::string size = b.compute("add.u64", Type::kB64, {extra, std::to_string(kPrivateBytes)});
  const std::string base = b.compute("alloca.u64", Type::kB64, {size, b.random.pick({"16", "32"})});
  for (uint32_t offset = 0; offset < kPrivateBytes; offset += kWidestAccess)
    b.emit("st.local.v2.b64", {address(base, offset), b.source_vector(Type::kB64, 2)});
  const std::string location = address_within(b, base, 4);
  b.emit("ld.local.b32", {b.result(Type::kB32), location});
  b.emit("stackrestore.u64", {saved});
}

// Instructions that change no value, but that the compiler must work around.
void write_hint(Builder& b) {
  static const Forms fences(Family::kBarrier,
                            [](const Mnemonic& mnemonic) { return mnemonic.form().operands.empty(); });
  static const Forms signals({Opcode::kNanosleep, Opcode::kPmevent, Opcode::kPmeventMask, Opcode::kGriddepcontrol});
  static const Forms caches(Family::kMemory, [](const Mnemonic& each) {
    return each.has(Effect::kSideEffect) && !each.has(Modifier::kTensormap);
  });
  const Mnemonic mnemonic = b.random.pick({&fences, &fences, &signals, &caches})->pick(b.random);
  GivenOperands given = {{"time", "20"}};
  if (mnemonic.family() == Family::kMemory)
    given["a"] = address(mnemonic.space() == Space::kLocal ? private_memory(b, Space::kLocal) : b.input_buffer());
  write_guardable(b, mnemonic, given);
}

}  // namespace ptxrun::fuzz
