// Loads, stores and atomics. A thread touches only its own memory, except in updates that commute.
#include <fmt/format.h>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "fuzz/generate/private_memory.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {
namespace {

// .lu lets the cache drop a line, and st.param belongs to calls.
bool is_usable_access(const Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.is(Opcode::kLd, Opcode::kLdu, Opcode::kSt) && size_of(mnemonic) <= kWidestAccess &&
         !mnemonic.has(kV8, kLu, kParamFunc, kL2EvictNormal, kL2EvictFirst, kL2EvictLast) &&
         (!mnemonic.has(Effect::kStore) || mnemonic.space() != Space::kParam);
}

constexpr uint32_t kWideBytes = 32;

/// Returns the address of this thread's part of a new buffer.
std::string own_wide_memory(Builder& b) {
  const std::string buffer =
      b.load_argument(fmt::format("b32[{}]:random", b.mix.blocks * b.mix.threads * kWideBytes / 4));
  const std::string index =
      b.compute("mad.lo.u32", Type::kB32, {block_index(b), std::to_string(b.mix.threads), b.thread_index()});
  return address(b.compute("mad.wide.u32", Type::kB64, {index, std::to_string(kWideBytes), buffer}));
}

/// The first element is never a sink, since one must not be.
std::string vector_with_sinks(Builder& b, const Mnemonic& access) {
  const bool has_sinks = b.random.percent(30);
  Operands elements(elements_of(access));
  for (size_t i = 0; i < elements.size(); ++i) {
    elements[i] = has_sinks && i > 0 && b.random.percent(40) ? "_"
                  : access.is(Opcode::kSt)                   ? b.source_register(access.type())
                                                             : b.result(access.type());
  }
  return braced(elements);
}

}  // namespace

void write_wide_access(Builder& b) {
  const auto is_wide = [](const Mnemonic& each) {
    return size_of(each) == kWideBytes && elements_of(each) > 2 && !each.has(Modifier::kLu) &&
           (each.space() == Space::kGlobal || each.space() == Space::kGeneric);
  };
  static const Forms loads({Opcode::kLd}, is_wide);
  static const Forms stores({Opcode::kSt}, is_wide);
  const Mnemonic load = b.program.pick(loads);
  const std::string location = own_wide_memory(b);
  if (!load.has(Effect::kNonCoherent)) {
    const Mnemonic store = b.program.pick(stores);
    write_guardable(b, store, {{"a", location}, {"b", vector_with_sinks(b, store)}});
  }
  write_instruction(b, load, {{"a", location}, {"d", vector_with_sinks(b, load)}});
}

// Nothing can wait for st.async or red.async to global memory, so each has an address that is used only once.
void write_release_to_global(Builder& b) {
  static const Forms forms({Opcode::kStAsync, Opcode::kRedAsync}, [](const Mnemonic& each) {
    return !each.has(Effect::kMbarrier) && (!each.has(Modifier::kMmio) || each.has(Modifier::kSys));
  });
  if (b.in_loop) return write_common_integer(b);
  const Mnemonic mnemonic = b.program.pick(forms);
  write_guardable(b, mnemonic, {{"a", own_wide_memory(b)}});
}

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
  b.allows_components = b.mix.provokes_known_bugs && elements_of(mnemonic) == 1;
  write_guardable(b, mnemonic, {{"a", location}});
  b.allows_components = false;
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
  while (mnemonic.has(Modifier::kCta, Modifier::kCluster) && b.mix.blocks > 1) mnemonic = b.program.draw(forms);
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
  const Mnemonic mnemonic = b.program.draw(*b.random.pick({&fences, &fences, &signals, &caches}));
  GivenOperands given = {{"time", "20"}};
  if (mnemonic.family() == Family::kMemory)
    given["a"] = address(mnemonic.space() == Space::kLocal ? private_memory(b, Space::kLocal) : b.input_buffer());
  const bool is_plain_prefetch = mnemonic.is(Opcode::kPrefetch) && mnemonic.has(Modifier::kL1, Modifier::kL2);
  if (is_plain_prefetch && mnemonic.space() == Space::kGeneric && b.mix.provokes_known_bugs) {
    const std::string name = b.program.new_name("line");
    b.declare(fmt::format(".shared .b32 {}", name));
    given["a"] = address(name);
  }
  write_guardable(b, mnemonic, given);
}

}  // namespace ptxrun::fuzz
