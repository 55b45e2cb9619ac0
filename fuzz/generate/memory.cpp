// Loads, stores and atomics. A thread touches only its own memory, except in tallies, whose order does not matter.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "support/text.h"

namespace ptxrun::fuzz {
namespace {

using isa::Mnemonic;
using isa::Space;
using isa::Type;

/// Small, so that accesses often overlap.
constexpr uint32_t kArenaBytes = 32;

uint32_t elements_of(const Mnemonic& mnemonic) { return 1U << mnemonic.which({"", "v2", "v4", "v8"}).value_or(0); }
uint32_t size_of(const Mnemonic& mnemonic) { return elements_of(mnemonic) * isa::bytes_of(mnemonic.type()); }
bool steers_caches(const Mnemonic& mnemonic) {
  return contains(mnemonic.text(), ".L1::") || contains(mnemonic.text(), ".L2::");
}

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

/// The address of this thread's memory in a space.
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

/// Where a generic address may point, given what the manual says of the modifiers.
Space space_behind(Builder& b, const Mnemonic& mnemonic) {
  if (mnemonic.space() != Space::kGeneric) return mnemonic.space();
  const bool is_atomic = mnemonic.form().family == "atomic";
  if (steers_caches(mnemonic) || mnemonic.has("mmio") || (is_atomic && elements_of(mnemonic) > 1))
    return Space::kGlobal;
  if (is_atomic || mnemonic.which({"volatile", "relaxed", "acquire", "release"}))
    return b.random.pick({Space::kGlobal, Space::kShared});
  return b.random.pick({Space::kGlobal, Space::kShared, Space::kLocal});
}

std::string generic_address(Builder& b, Space space) {
  const std::string_view name = isa::name_of(space);
  return b.compute(fmt::format("cvta.{}.u64", name), Type::kB64, {arena(b, space)});
}

/// Somewhere after `base`, at a constant or a computed offset.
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

// .lu lets the cache drop a line, and st.param belongs to calls.
bool is_usable_access(const Mnemonic& mnemonic) {
  return is_one_of(mnemonic.name(), {"ld", "ldu", "st"}) && size_of(mnemonic) <= kWidestAccess &&
         !mnemonic.which({"lu", "param::func", "L2::evict_normal", "L2::evict_first", "L2::evict_last"}) &&
         (mnemonic.opcode() != "st" || mnemonic.space() != Space::kParam);
}

bool is_usable_atomic(const Mnemonic& mnemonic) {
  return mnemonic.space() != Space::kShared || !steers_caches(mnemonic);
}

}  // namespace

void write_access(Builder& b) {
  static const Forms any("memory", is_usable_access);
  static const Forms plain("memory", [](const Mnemonic& mnemonic) {
    return is_usable_access(mnemonic) && mnemonic.opcode() != "ldu" && !steers_caches(mnemonic) &&
           !mnemonic.which({"volatile", "relaxed", "acquire", "release", "nc"});
  });
  const Mnemonic mnemonic = b.draft.pick(b.random.percent(70) ? plain : any);
  const bool is_uniform = mnemonic.opcode() == "ldu";
  if (!is_uniform && !mnemonic.has("nc")) return write_guardable(b, mnemonic, {{"a", place_for(b, mnemonic)}});
  const std::string base = is_uniform ? b.input_buffer() : b.own_input();
  write_guardable(b, mnemonic, {{"a", address(base, b.draft.add_input(mnemonic.type(), elements_of(mnemonic)))}});
}

void write_atomic(Builder& b) {
  static const Forms forms("atomic", is_usable_atomic);
  const Mnemonic mnemonic = b.draft.pick(forms);
  const std::string place = place_for(b, mnemonic);
  write_guardable(b, mnemonic, {{"a", place}});
  const Type type = mnemonic.type();
  if (!float_format_of(type)) return;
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
  static const Forms forms("atomic", [](const Mnemonic& mnemonic) {
    return mnemonic.space() != Space::kShared && !float_format_of(mnemonic.type()) &&
           mnemonic.which({"add", "min", "max", "and", "or", "xor"});
  });
  if (b.draft.tally_bytes_used == Draft::kTallyBytes) return write_common_integer(b);
  Mnemonic mnemonic = b.draft.pick(forms);
  // Narrower scopes are not atomic between blocks.
  while (mnemonic.which({"cta", "cluster"}) && b.mix.blocks > 1) mnemonic = forms.pick(b.random);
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
    return is_one_of(mnemonic.name(), {"prefetch", "prefetchu", "applypriority"}) && !mnemonic.has("tensormap");
  });
  const Mnemonic mnemonic = b.random.pick({&fences, &fences, &signals, &caches})->pick(b.random);
  GivenOperands given = {{"time", "20"}};
  if (mnemonic.form().family == "memory")
    given["a"] = address(mnemonic.space() == Space::kLocal ? arena(b, Space::kLocal) : b.input_buffer());
  write_guardable(b, mnemonic, given);
}

}  // namespace ptxrun::fuzz
