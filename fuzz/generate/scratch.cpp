#include "fuzz/generate/scratch.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace ptxrun::fuzz {
namespace {

constexpr uint32_t kGlobalBytes = 5120;

bool is_floating(Type type) { return !isa::is_integer(type) && !isa::is_bits(type); }

/// The type of a register that holds elements of `type`.
Type packed(Type type) {
  switch (type) {
    case Type::kF16: return Type::kF16x2;
    case Type::kBf16: return Type::kBf16x2;
    default: return isa::element_format_of(type) || isa::bits_of(type) == 64 ? type : Type::kB32;
  }
}

/// The mask clears the top bit of each exponent.
uint64_t finite_mask(Type type) {
  const uint32_t width = isa::bits_of(type);
  uint64_t mask = low_bits(std::max(width, 32U));
  for (uint32_t end = width; end <= std::max(width, 32U); end += width) mask &= ~(uint64_t{1} << (end - 1) >> 1);
  return mask;
}

std::string shared_base(Builder& b) {
  return b.once("shared scratch", [&] {
    const std::string name = b.program.new_name("scratch");
    b.program.declarations += fmt::format(".extern .shared .align 1024 .b8 {}[];\n\n", name);
    return b.compute("mov.u64", Type::kB64, {name});
  });
}

std::string global_base(Builder& b) {
  return b.once("global scratch", [&] {
    const std::string buffer = b.load_argument(fmt::format("scratch=b32[{}]", b.mix.blocks * kGlobalBytes / 4));
    return b.compute("mad.wide.u32", Type::kB64, {block_index(b), std::to_string(kGlobalBytes), buffer});
  });
}

}  // namespace

Tile Scratch::take(Space space, uint32_t bytes, uint32_t alignment) {
  uint32_t& used = space == Space::kShared ? shared_bytes_ : global_bytes_;
  const auto offset = static_cast<uint32_t>(align_up(used, alignment));
  used = offset + bytes;
  if (global_bytes_ > kGlobalBytes) throw std::logic_error("a statement needs more global memory than there is");
  b_.program.shared_bytes = std::max(b_.program.shared_bytes, shared_bytes_);
  const std::string base = space == Space::kShared ? shared_base(b_) : global_base(b_);
  return {space, offset == 0 ? base : b_.compute("add.u64", Type::kB64, {base, std::to_string(offset)}), bytes};
}

Tile Scratch::take_filled(Space space, uint32_t bytes, Type type, bool is_finite, uint32_t alignment) {
  Tile tile = take(space, bytes, alignment);
  Operands words(type == Type::kF64 ? 2 : 4);
  for (std::string& word : words) word = matrix_register(b_, type, is_finite);
  fill(tile, words, true);
  return tile;
}

void Scratch::fill(const Tile& tile, const Operands& words, bool varies) {
  const Type word = words.size() == 2 ? Type::kB64 : Type::kB32;
  const std::string store = typed(fmt::format("st.{}.v{}", isa::name_of(tile.space), words.size()), word);
  const uint32_t step = kWidestAccess * b_.mix.threads;
  const std::string offset = b_.compute("mul.wide.u32", Type::kB64, {b_.thread_index(), std::to_string(kWidestAccess)});
  const auto is_inside = [&] { return b_.compute("setp.lt.u64", Type::kPred, {offset, std::to_string(tile.bytes)}); };
  const auto location = [&] { return address(b_.compute("add.u64", Type::kB64, {tile.base, offset})); };
  if (tile.bytes <= step) {
    const std::string guard = tile.bytes < step ? fmt::format("@{} ", is_inside()) : "";
    return b_.emit(guard + store, {location(), braced(words)});
  }
  Operands changing = words;
  for (std::string& each : changing) each = b_.compute(typed("mov", word), word, {each});
  const std::string again = b_.new_label();
  b_.place_label(again);
  b_.emit(store, {location(), braced(changing)});
  // An exclusive or keeps finite values finite.
  for (size_t i = 0; varies && i < changing.size(); ++i)
    b_.emit(typed("xor", word), {changing[i], changing[i], changing[(i + 1) % changing.size()]});
  b_.emit("add.u64", {offset, offset, std::to_string(step)});
  b_.emit(fmt::format("@{} bra", is_inside()), {again});
}

std::string Scratch::pointer(const Tile& tile, Space space) {
  if (space == Space::kGeneric) {
    const std::string_view window = tile.space == Space::kCluster ? "shared::cluster" : isa::name_of(tile.space);
    return b_.compute(fmt::format("cvta.{}.u64", window), Type::kB64, {tile.base});
  }
  const bool is_narrow = tile.space != Space::kGlobal && b_.random.percent(50);
  return is_narrow ? b_.compute("cvt.u32.u64", Type::kB32, {tile.base}) : tile.base;
}

Tile Scratch::in_peer(const Tile& tile) {
  if (!has_cluster()) return tile;
  const std::string peer = b_.once("peer", [&] {
    return b_.compute("xor.b32", Type::kB32, {b_.compute("mov.u32", Type::kB32, {"%cluster_ctarank"}), "1"});
  });
  return {Space::kCluster, b_.compute("mapa.shared::cluster.u64", Type::kB64, {tile.base, peer}), tile.bytes};
}

void Scratch::sample(const Tile& tile, Type type) {
  const Type held = packed(type);
  const uint32_t count = std::clamp(tile.bytes / 32 / isa::bytes_of(held), 1U, kWidestAccess / isa::bytes_of(held));
  const uint32_t size = count * isa::bytes_of(held);
  const std::string moved = b_.compute("add.u32", Type::kB32, {b_.thread_index(), std::to_string(b_.random.below(64))});
  const std::string index = b_.compute("and.b32", Type::kB32, {moved, std::to_string(tile.bytes / size - 1)});
  const std::string location = b_.compute("mad.wide.u32", Type::kB64, {index, std::to_string(size), tile.base});
  b_.emit(typed(fmt::format("ld.{}{}", isa::name_of(tile.space), vector_suffix(count)), bits_type(held)),
          {b_.result_vector(held, count), address(location)});
}

void Scratch::hide_nans(const Tile& tile, Type type) {
  if (tile.space != Space::kGlobal || !is_floating(type)) return;
  synchronize();
  fill(tile, {"0", "0"}, false);
}

void Scratch::synchronize() {
  if (!has_cluster()) return b_.emit("bar.sync", {"0"});
  b_.emit("barrier.cluster.arrive");
  b_.emit("barrier.cluster.wait");
}

void Scratch::synchronize_async() {
  b_.emit("fence.proxy.async");
  synchronize();
}

std::string matrix_register(Builder& b, Type type, bool is_finite) {
  const Type held = type == Type::kF64 ? type : isa::bits_of(type) == 64 ? Type::kB32 : packed(type);
  std::string name = b.source_register(held);
  if (!is_finite || !is_floating(type)) return name;
  const Type bits = bits_type(held);
  return b.compute(typed("and", bits), held, {name, literal(bits, finite_mask(type))});
}

std::string first_thread_guard(Builder& b) {
  return b.once("first thread",
                [&] { return fmt::format("@{} ", b.compute("setp.eq.u32", Type::kPred, {b.thread_index(), "0"})); });
}

std::string first_of_all_guard(Builder& b) {
  return b.once("first of all", [&] {
    const std::string either = b.compute("or.b32", Type::kB32, {b.thread_index(), block_index(b)});
    return fmt::format("@{} ", b.compute("setp.eq.u32", Type::kPred, {either, "0"}));
  });
}

std::string block_index(Builder& b) {
  return b.once("block", [&] { return b.compute("mov.u32", Type::kB32, {"%ctaid.x"}); });
}

}  // namespace ptxrun::fuzz
