// Loads, stores and atomics. A thread touches only its own memory, except in tallies, whose order does not matter.
#include <fmt/format.h>

#include "fuzz/generate/arenas.h"
#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

using isa::Mnemonic;
using isa::Space;
using isa::Type;

// .lu lets the cache drop a line, and st.param belongs to calls.
bool is_usable_access(const Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.is(Opcode::kLd, Opcode::kLdu, Opcode::kSt) && size_of(mnemonic) <= kWidestAccess &&
         !mnemonic.has(kLu, kParamFunc, kL2EvictNormal, kL2EvictFirst, kL2EvictLast) &&
         (mnemonic.first_word() != "st" || mnemonic.space() != Space::kParam);
}

bool is_usable_atomic(const Mnemonic& mnemonic) {
  return mnemonic.space() != Space::kShared || !steers_caches(mnemonic);
}

}  // namespace

void write_access(Builder& b) {
  using enum Modifier;
  static const Forms any("memory", is_usable_access);
  static const Forms plain("memory", [](const Mnemonic& mnemonic) {
    return is_usable_access(mnemonic) && !mnemonic.is(Opcode::kLdu) && !steers_caches(mnemonic) &&
           !mnemonic.has(kVolatile, kRelaxed, kAcquire, kRelease, kNc);
  });
  const Mnemonic mnemonic = b.draft.pick(b.random.percent(70) ? plain : any);
  const bool is_uniform = mnemonic.is(Opcode::kLdu);
  if (!is_uniform && !mnemonic.has(Modifier::kNc)) return write_guardable(b, mnemonic, {{"a", place_for(b, mnemonic)}});
  const std::string base = is_uniform ? b.input_buffer() : b.own_input();
  write_guardable(b, mnemonic, {{"a", address(base, b.draft.add_input(mnemonic.type(), elements_of(mnemonic)))}});
}

void write_atomic(Builder& b) {
  static const Forms forms("atomic", is_usable_atomic);
  const Mnemonic mnemonic = b.draft.pick(forms);
  const std::string place = place_for(b, mnemonic);
  write_guardable(b, mnemonic, {{"a", place}});
  const Type type = mnemonic.type();
  if (!isa::element_format_of(type)) return;
  // Memory must not keep a NaN's bits.
  const std::string access =
      fmt::format("{}{}", mnemonic.space() == Space::kGeneric ? "" : fmt::format(".{}", isa::name_of(mnemonic.space())),
                  vector_suffix(elements_of(mnemonic)));
  if (elements_of(mnemonic) == 8) {
    const std::string wide = fmt::format("{}.v4.b32", access.substr(0, access.size() - 3));
    b.emit("ld" + wide, {b.result_vector(type == Type::kF16 ? Type::kF16x2 : Type::kBf16x2, 4), place});
    return b.emit("st" + wide, {place, b.source_vector(Type::kB32, 4)});
  }
  b.emit(typed("ld" + access, bits_type(type)), {b.result_vector(type, elements_of(mnemonic)), place});
  b.emit(typed("st" + access, bits_type(type)), {place, b.source_vector(bits_type(type), elements_of(mnemonic))});
}

// Every thread updates one word, which the compiler turns into a reduction across the warp.
void write_tally(Builder& b) {
  using enum Modifier;
  static const Forms forms("atomic", [](const Mnemonic& mnemonic) {
    return mnemonic.space() != Space::kShared && !isa::element_format_of(mnemonic.type()) &&
           mnemonic.has(kAdd, kMin, kMax, kAnd, kOr, kXor);
  });
  if (b.draft.tally_bytes_used == Draft::kTallyBytes) return write_common_integer(b);
  Mnemonic mnemonic = b.draft.pick(forms);
  // Narrower scopes are not atomic between blocks.
  while (mnemonic.has(Modifier::kCta, Modifier::kCluster) && b.mix.blocks > 1) mnemonic = forms.pick(b.random);
  const std::string place = address(b.output_buffer(), b.draft.tally_bytes_used);
  b.draft.tally_bytes_used += sizeof(uint64_t);
  write_guardable(b, mnemonic, {{"a", place}, {"d", b.temporary(mnemonic.type())}});
}

void write_alloca(Builder& b) {
  const std::string saved = b.compute("stacksave.u64", Type::kB64, {});
  const std::string extra = b.compute("cvt.u64.u32", Type::kB64, {b.masked(63)});
  const std::string size = b.compute("add.u64", Type::kB64, {extra, std::to_string(kArenaBytes)});
  const std::string base = b.compute("alloca.u64", Type::kB64, {size, b.random.pick({"16", "32"})});
  for (uint32_t offset = 0; offset < kArenaBytes; offset += kWidestAccess)
    b.emit("st.local.v2.b64", {address(base, offset), b.source_vector(Type::kB64, 2)});
  const std::string place = place_after(b, base, 4);
  b.emit("ld.local.b32", {b.result(Type::kB32), place});
  b.emit("stackrestore.u64", {saved});
}

// Instructions that change no value, but that the compiler must work around.
void write_hint(Builder& b) {
  static const Forms fences("barrier", [](const Mnemonic& mnemonic) { return mnemonic.form().operands.empty(); });
  static const Forms signals("control", named({"nanosleep", "pmevent", "pmevent.mask", "griddepcontrol"}));
  static const Forms caches("memory", [](const Mnemonic& mnemonic) {
    return mnemonic.is(Opcode::kPrefetch, Opcode::kPrefetchu, Opcode::kApplypriority) &&
           !mnemonic.has(Modifier::kTensormap);
  });
  const Mnemonic mnemonic = b.random.pick({&fences, &fences, &signals, &caches})->pick(b.random);
  GivenOperands given = {{"time", "20"}};
  if (mnemonic.family() == Family::kMemory)
    given["a"] = address(mnemonic.space() == Space::kLocal ? arena(b, Space::kLocal) : b.input_buffer());
  write_guardable(b, mnemonic, given);
}

}  // namespace ptxrun::fuzz
