// Matrix multiply-accumulates across a warpgroup, on the manual's canonical layouts of shared memory.

#include <algorithm>
#include <array>

#include "fuzz/generate/features.h"
#include "fuzz/generate/matrices.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {
namespace {

constexpr uint32_t kRowsOfA = 64;
/// A core matrix is eight rows of 16 bytes.
constexpr uint32_t kCoreBytes = 128;

uint32_t columns_of(const Mnemonic& mma) {
  return mma.count_of(*operand_named(mma, "d")).value_or(0) * (mma.type() == Type::kF16 ? 4 : 2);
}

struct SharedMatrix {
  Type type;
  uint32_t rows;
  uint32_t depth;  ///< K, in chunks.
  bool is_transposed;
};

/// Fills a tile, and returns its descriptor.
std::string describe(Builder& b, Scratch& scratch, const SharedMatrix& matrix, bool is_finite) {
  constexpr std::array<uint32_t, 4> kWidths = {1, 8, 4, 2};  // In chunks, by swizzle mode.
  const uint32_t groups = matrix.rows / 8;
  uint64_t mode = b.random.below(kWidths.size());
  const bool fits = matrix.is_transposed
                        ? groups % kWidths[mode] == 0
                        : kWidths[mode] == matrix.depth || (kWidths[mode] > matrix.depth && groups <= 8);
  if (!fits) mode = 0;
  const uint32_t width = kWidths[mode];
  const uint64_t stride = uint64_t{kCoreBytes} * (mode == 0 ? matrix.depth : width);
  const uint64_t leading = mode != 0 && matrix.is_transposed ? stride * matrix.depth : kCoreBytes;
  const uint32_t bytes = groups * kCoreBytes * (matrix.is_transposed ? matrix.depth : std::max(matrix.depth, width));

  const Tile tile = scratch.take_filled(Space::kShared, bytes, matrix.type, is_finite, kSwizzleAlignment);
  const std::string start = b.compute("bfe.u64", Type::kB64, {tile.base, "4", "14"});
  return b.compute("or.b64", Type::kB64,
                   {start, literal(Type::kB64, leading >> 4 << 16 | stride >> 4 << 32 | mode << 62)});
}

/// The predicate must be the same for the whole warpgroup.
std::string whether_to_accumulate(Builder& b) {
  if (b.random.percent(70)) return b.random.percent(75) ? "1" : "0";
  return b.compute("setp.ne.u32", Type::kPred, {b.load_input(Type::kU32, true), "0"});
}

GivenOperands factors_for(Builder& b, Scratch& scratch, const Mnemonic& mma, bool is_finite) {
  GivenOperands given;
  const auto transposes = [&](std::string_view name) {
    return operand_named(mma, name) != nullptr && (given[name] = b.random.pick({"0", "1"})) == "1";
  };
  const Operands a = fragment_for(b, mma, "a", mma.type(1), is_finite);
  given["a"] =
      !a.empty() ? braced(a) : describe(b, scratch, {mma.type(1), kRowsOfA, 2, transposes("transpose_a")}, is_finite);
  const uint32_t depth = mma.has(Modifier::kSp) ? 4 : 2;
  given["b"] = describe(b, scratch, {mma.type(2), columns_of(mma), depth, transposes("transpose_b")}, is_finite);
  // ptxas often negates registers as integers here, which would hide whatever else is wrong.
  if (!a.empty() && b.random.percent(80)) given["sign_a"] = "1";
  if (mma.has(Modifier::kSp)) given["metadata"] = sparsity_metadata(b, mma);
  return given;
}

}  // namespace

void write_wgmma(Builder& b) {
  constexpr size_t kMostResults = 4;
  static const Forms any({Opcode::kWgmmaMmaAsync});
  // Wide ones are slow to compile.
  static const Forms narrow({Opcode::kWgmmaMmaAsync}, [](const Mnemonic& each) { return columns_of(each) <= 24; });
  const Mnemonic mma = b.program.pick(b.random.percent(8) ? any : narrow);
  const bool is_finite = b.random.percent(85);
  const Type held = mma.type_of(*operand_named(mma, "d"));
  Scratch scratch(b);
  GivenOperands given = factors_for(b, scratch, mma, is_finite);
  Operands sums = fragment_for(b, mma, "d", mma.type(), is_finite);
  for (std::string& sum : sums) sum = b.compute("mov.b32", held, {sum});
  given["d"] = braced(sums);

  // Nothing may touch a wgmma's registers between the fence and the wait.
  std::vector<Operands> operand_lists(b.random.between(1, 2));
  for (Operands& operands : operand_lists) {
    given["accumulate"] = whether_to_accumulate(b);
    operands = operands_for(b, mma, given);
  }
  scratch.synchronize_async();
  b.emit("wgmma.fence.sync.aligned");
  for (const Operands& operands : operand_lists) b.emit(mma.text(), operands);
  const uint32_t empty_groups = b.random.percent(20) ? 1 : 0;
  for (uint32_t i = 0; i <= empty_groups; ++i) b.emit("wgmma.commit_group.sync.aligned");
  b.emit("wgmma.wait_group.sync.aligned", {std::to_string(empty_groups)});
  scratch.synchronize();

  const size_t first = b.random.below(sums.size());
  for (size_t i = 0; i < std::min(sums.size(), kMostResults); ++i) b.offer(sums[(first + i) % sums.size()], held);
}

}  // namespace ptxrun::fuzz
