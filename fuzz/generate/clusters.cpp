// An exchange through the other block's shared memory.
#include "fuzz/generate/features.h"
#include "fuzz/generate/instruction.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {
namespace {

bool can_hold_address(const Mnemonic& mnemonic) {
  return mnemonic.space() != Space::kGeneric || mnemonic.type() == Type::kU64;
}

std::string operand_for(Builder& b, Scratch& scratch, const Mnemonic& mnemonic, const Tile& tile) {
  if (mnemonic.space() == Space::kGeneric) return scratch.pointer(tile, Space::kGeneric);
  return mnemonic.type() == Type::kU32 ? b.compute("cvt.u32.u64", Type::kB32, {tile.base}) : tile.base;
}

void write_cluster_barrier(Builder& b) {
  static const Forms arrivals({Opcode::kBarrierClusterArrive});
  static const Forms waits({Opcode::kBarrierClusterWait});
  const Mnemonic arrival = arrivals.pick(b.random);
  if (arrival.has(Modifier::kRelaxed)) b.emit("fence.acq_rel.cluster");
  b.emit(arrival.text());
  b.emit(waits.pick(b.random).text());
}

}  // namespace

void write_cluster_exchange(Builder& b) {
  static const Forms mappings({Opcode::kMapa}, can_hold_address);
  static const Forms queries({Opcode::kGetctarank}, can_hold_address);
  Scratch scratch(b, Scratch::Scope::kCluster);
  const Tile tile = scratch.take_filled(Space::kShared, 128, Type::kB32, false);
  write_cluster_barrier(b);

  const Mnemonic mapping = mappings.pick(b.random);
  const Tile word{tile.space, b.compute("mad.wide.u32", Type::kB64, {b.masked(31), "4", tile.base}), 4};
  const std::string location =
      address(b.compute(mapping.text(), mapping.type(), {operand_for(b, scratch, mapping, word), b.masked(1)}));
  const std::string space = mapping.space() == Space::kGeneric ? "" : ".shared::cluster";
  if (b.random.percent(50)) {
    const std::string operation =
        b.random.pick({".add.u32", ".min.s32", ".max.u32", ".xor.b32", ".and.b32", ".or.b32"});
    b.emit("red.relaxed.cluster" + space + operation, {location, b.source(Type::kB32)});
    write_cluster_barrier(b);
  }
  b.emit("ld" + space + ".b32", {b.result(Type::kB32), location});

  const Mnemonic query = queries.pick(b.random);
  const Tile queried = b.random.percent(70) ? scratch.in_peer(tile) : tile;
  write_instruction(b, query, {{"a", operand_for(b, scratch, query, queried)}});
  write_cluster_barrier(b);
}

}  // namespace ptxrun::fuzz
