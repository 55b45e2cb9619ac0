#include "fuzz/generate/arenas.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "fuzz/generate/instruction.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

using isa::Mnemonic;
using isa::Space;
using isa::Type;

std::string random_words(Builder& b) {
  Operands words(kArenaBytes / 4);
  for (std::string& word : words) word = literal(Type::kB32, static_cast<uint64_t>(b.draft.numbers.input(Type::kB32)));
  return fmt::format("{}", fmt::join(words, ","));
}

std::string filled_from_input(Builder& b, std::string base, std::string_view space) {
  for (uint32_t offset = 0; offset < kArenaBytes; offset += kWidestAccess) {
    const std::string halves = braced({b.temporary(Type::kB64), b.temporary(Type::kB64)});
    b.emit("ld.global.v2.b64", {halves, address(b.own_input(), b.draft.add_input(Type::kB32, 4))});
    b.emit(fmt::format("st.{}.v2.b64", space), {address(base, offset), halves});
  }
  return base;
}

/// Where a generic address may point, given what the manual says of the modifiers.
Space space_behind(Builder& b, const Mnemonic& mnemonic) {
  using enum Modifier;
  if (mnemonic.space() != Space::kGeneric) return mnemonic.space();
  const bool is_atomic = mnemonic.family() == Family::kAtomic;
  if (steers_caches(mnemonic) || mnemonic.has(Modifier::kMmio) || (is_atomic && elements_of(mnemonic) > 1))
    return Space::kGlobal;
  if (is_atomic || mnemonic.has(kVolatile, kRelaxed, kAcquire, kRelease))
    return b.random.pick({Space::kGlobal, Space::kShared});
  return b.random.pick({Space::kGlobal, Space::kShared, Space::kLocal});
}

std::string generic_address(Builder& b, Space space) {
  const std::string_view name = isa::name_of(space);
  return b.compute(fmt::format("cvta.{}.u64", name), Type::kB64, {arena(b, space)});
}

}  // namespace

bool steers_caches(const Mnemonic& mnemonic) {
  return contains(mnemonic.text(), ".L1::") || contains(mnemonic.text(), ".L2::");
}

std::string arena(Builder& b, Space space) {
  return b.once(fmt::format("arena in {}", isa::name_of(space)), [&] {
    const auto address_of = [&](const std::string& name) { return b.compute("mov.u64", Type::kB64, {name}); };
    if (space == Space::kGlobal)
      return b.compute("add.u64", Type::kB64, {b.own_output(), std::to_string(b.draft.add_output(kArenaBytes))});
    if (space == Space::kParam)
      return address_of(b.draft.add_parameter(".align 16 .b8 {}[32]", fmt::format("{{b32:{}}}", random_words(b))));
    const std::string name = b.draft.new_name("arena");
    if (space == Space::kConst) {
      b.draft.declarations += fmt::format(".const .align 16 .b32 {}[8] = {{{}}};\n\n", name, random_words(b));
      return address_of(name);
    }
    const bool is_shared = space == Space::kShared;
    b.declare(fmt::format(".{} .align 16 .b8 {}[{}]", isa::name_of(space), name,
                          kArenaBytes * (is_shared ? b.mix.threads : 1)));
    std::string base = address_of(name);
    if (is_shared) base = b.compute("mad.wide.u32", Type::kB64, {b.thread_index(), std::to_string(kArenaBytes), base});
    return filled_from_input(b, base, isa::name_of(space));
  });
}

std::string place_after(Builder& b, std::string base, uint32_t size) {
  uint32_t span = kArenaBytes;
  if (b.random.percent(35)) {
    const std::string offset =
        b.compute("and.b64", Type::kB64, {b.source_register(Type::kB64), std::to_string((span /= 2) - size)});
    base = b.compute("add.u64", Type::kB64, {base, offset});
    return address(base, int64_t{size} * b.random.below(span / size + 1));
  }
  return address(base, int64_t{size} * b.random.below(span / size));
}

std::string place_for(Builder& b, const Mnemonic& mnemonic) {
  const Space space = space_behind(b, mnemonic);
  if (mnemonic.space() != Space::kGeneric) {
    const std::string base =
        b.random.percent(10) && space != Space::kParam
            ? b.compute(fmt::format("cvta.to.{}.u64", isa::name_of(space)), Type::kB64, {generic_address(b, space)})
            : arena(b, space);
    return place_after(b, base, size_of(mnemonic));
  }
  std::string base = generic_address(b, space);
  if (b.random.percent(25)) {
    const std::string other = generic_address(b, space_behind(b, mnemonic));
    base = b.compute("selp.b64", Type::kB64, {base, other, b.source_register(Type::kPred)});
    b.emit(b.random.pick({"isspacep.global", "isspacep.shared", "isspacep.local", "isspacep.const"}),
           {b.result(Type::kPred), base});
  }
  return place_after(b, base, size_of(mnemonic));
}

}  // namespace ptxrun::fuzz
