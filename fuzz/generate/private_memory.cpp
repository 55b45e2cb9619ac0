#include "fuzz/generate/private_memory.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace ptxrun::fuzz {
namespace {

std::string random_words(Builder& b) {
  Operands words(kPrivateBytes / 4);
  for (std::string& word : words)
    word = literal(Type::kB32, static_cast<uint64_t>(b.program.numbers.input(Type::kB32)));
  return fmt::format("{}", fmt::join(words, ","));
}

std::string filled_from_input(Builder& b, std::string base, std::string_view space) {
  for (uint32_t offset = 0; offset < kPrivateBytes; offset += kWidestAccess) {
    const std::string halves = braced({b.temporary(Type::kB64), b.temporary(Type::kB64)});
    b.emit("ld.global.v2.b64", {halves, address(b.own_input(), b.program.add_input(Type::kB32, 4))});
    b.emit(fmt::format("st.{}.v2.b64", space), {address(base, offset), halves});
  }
  return base;
}

/// Chooses where the address points. For a generic one, the manual limits the spaces by the modifiers.
Space space_behind(Builder& b, const Mnemonic& mnemonic) {
  if (mnemonic.space() != Space::kGeneric) return mnemonic.space();
  const bool is_atomic = mnemonic.has(Effect::kAtomic);
  if (has_cache_hint(mnemonic) || mnemonic.has(Modifier::kMmio) || (is_atomic && elements_of(mnemonic) > 1))
    return Space::kGlobal;
  if (mnemonic.has(Effect::kStrong)) return b.random.pick({Space::kGlobal, Space::kShared});
  return b.random.pick({Space::kGlobal, Space::kShared, Space::kLocal});
}

std::string generic_address(Builder& b, Space space) {
  return b.compute(fmt::format("cvta.{}.u64", isa::name_of(space)), Type::kB64, {private_memory(b, space)});
}

}  // namespace

bool has_cache_hint(const Mnemonic& mnemonic) {
  using enum Modifier;
  return mnemonic.has(kL1EvictFirst, kL1EvictLast, kL1EvictNormal, kL1EvictUnchanged, kL1NoAllocate, kL2EvictFirst,
                      kL2EvictLast, kL2EvictNormal, kL2CacheHint, kL264B, kL2128B, kL2256B);
}

std::string private_memory(Builder& b, Space space) {
  return b.once(fmt::format("arena in {}", isa::name_of(space)), [&] {
    const auto address_of = [&](const std::string& name) { return b.compute("mov.u64", Type::kB64, {name}); };
    if (space == Space::kGlobal)
      return b.compute("add.u64", Type::kB64, {b.own_output(), std::to_string(b.program.add_output(kPrivateBytes))});
    if (space == Space::kParam)
      return address_of(b.program.add_parameter(".align 16 .b8 {}[32]", fmt::format("{{b32:{}}}", random_words(b))));
    const std::string name = b.program.new_name("arena");
    if (space == Space::kConst) {
      b.program.declarations += fmt::format(".const .align 16 .b32 {}[8] = {{{}}};\n\n", name, random_words(b));
      return address_of(name);
    }
    const bool is_shared = space == Space::kShared;
    b.declare(fmt::format(".{} .align 16 .b8 {}[{}]", isa::name_of(space), name,
                          kPrivateBytes * (is_shared ? b.mix.threads : 1)));
    std::string base = address_of(name);
    if (is_shared)
      base = b.compute("mad.wide.u32", Type::kB64, {b.thread_index(), std::to_string(kPrivateBytes), base});
    return filled_from_input(b, base, isa::name_of(space));
  });
}

std::string address_within(Builder& b, std::string base, uint32_t size) {
  uint32_t places = kPrivateBytes / size;
  if (b.random.percent(35)) {
    const std::string offset =
        b.compute("and.b64", Type::kB64, {b.source_register(Type::kB64), std::to_string(kPrivateBytes / 2 - size)});
    base = b.compute("add.u64", Type::kB64, {base, offset});
    places = places / 2 + 1;
  }
  int64_t offset = int64_t{size} * b.random.below(places);
  // The machine's instructions have room for offsets of 16 or 24 bits.
  if (b.random.percent(b.mix.odd_operands)) {
    const int64_t detour = b.random.pick({16, 0x8000, 0x10000, 0x800000, 0x800010, 0x7FFFFFF0});
    base = b.compute("add.u64", Type::kB64, {base, std::to_string(detour)});
    offset -= detour;
  }
  return address(base, offset);
}

std::string address_for(Builder& b, const Mnemonic& mnemonic) {
  const Space space = space_behind(b, mnemonic);
  const uint32_t size = size_of(mnemonic);
  if (mnemonic.space() != Space::kGeneric) {
    if (!b.random.percent(10) || space == Space::kParam || !b.program.meets("3.1"))
      return address_within(b, private_memory(b, space), size);
    const std::string conversion = fmt::format("cvta.to.{}.u64", isa::name_of(space));
    return address_within(b, b.compute(conversion, Type::kB64, {generic_address(b, space)}), size);
  }
  std::string base = generic_address(b, space);
  if (b.random.percent(25)) {
    const std::string other = generic_address(b, space_behind(b, mnemonic));
    base = b.compute("selp.b64", Type::kB64, {base, other, b.source_register(Type::kPred)});
    static const Forms tests({Opcode::kIsspacep}, [](const Mnemonic& each) { return each.space() != Space::kParam; });
    const Mnemonic test = b.program.draw(tests);
    b.emit(test.text(), {b.result(Type::kPred), base});
  }
  return address_within(b, base, size);
}

}  // namespace ptxrun::fuzz
