// The layout of wmma's fragments is not specified, so the program sees only the memory that they come from and go to.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "fuzz/generate/features.h"
#include "fuzz/generate/matrices.h"
#include "fuzz/generate/scratch.h"

namespace ptxrun::fuzz {
namespace {

/// The greatest fragment's size, to which the start of each row or column must be aligned.
constexpr uint32_t kAlignment = 32;
constexpr uint32_t kMatrixBytes = 2048;
constexpr uint32_t kMostOffsets = 8;

struct Shape {
  Modifier modifier;
  uint32_t m;
  uint32_t n;
  uint32_t k;
};

constexpr std::array<Shape, 7> kShapes = {{{Modifier::kM16n16k16, 16, 16, 16},
                                           {Modifier::kM8n32k16, 8, 32, 16},
                                           {Modifier::kM32n8k16, 32, 8, 16},
                                           {Modifier::kM16n16k8, 16, 16, 8},
                                           {Modifier::kM8n8k4, 8, 8, 4},
                                           {Modifier::kM8n8k32, 8, 8, 32},
                                           {Modifier::kM8n8k128, 8, 8, 128}}};

struct Matrix {
  std::string_view name;
  Type type;
  uint32_t rows;
  uint32_t columns;
  bool by_rows;

  uint32_t lines() const { return by_rows ? rows : columns; }
  uint32_t line_bytes() const { return (by_rows ? columns : rows) * isa::bits_of(type) / 8; }
};

/// Writes one wmma.mma, with the loads of its operands and the store of its result.
class WmmaWriter {
 public:
  WmmaWriter(Builder& b, const Mnemonic& mma)
      : b_(b),
        mma_(mma),
        scratch_(b),
        shape_(*std::ranges::find_if(kShapes, [&](const Shape& shape) { return mma.has(shape.modifier); })) {}

  void write() {
    const std::vector<Type>& types = mma_.types();
    const Type factor = types.size() == 2 ? Type::kF16 : types[1];
    const bool a_by_rows = mma_.layout(0) == Modifier::kRow;
    const bool b_by_rows = mma_.layout(1) == Modifier::kRow;
    const Space space = any_space();
    const Tile inputs = scratch_.take_filled(space, kMatrixBytes + kMostOffsets * kAlignment, factor,
                                             b_.random.percent(85), kAlignment);
    scratch_.synchronize();
    const GivenOperands given = {{"a", load({"a", factor, shape_.m, shape_.k, a_by_rows}, inputs)},
                                 {"b", load({"b", factor, shape_.k, shape_.n, b_by_rows}, inputs)},
                                 {"c", load({"c", types.back(), shape_.m, shape_.n, b_.random.percent(50)}, inputs)},
                                 {"d", registers_for("d")}};
    write_instruction(b_, mma_, given);
    store({"d", types.front(), shape_.m, shape_.n, b_.random.percent(50)}, given.at("d"));
    scratch_.synchronize();
  }

 private:
  Space any_space() { return b_.random.pick({Space::kShared, Space::kGlobal}); }

  std::string registers_for(std::string_view name) {
    const isa::OperandForm& form = *operand_named(mma_, name);
    Operands registers(mma_.count_of(form).value_or(0));
    for (std::string& each : registers) each = b_.temporary(mma_.type_of(form));
    return braced(registers);
  }

  /// Returns the bytes from one line to the next.
  uint32_t access(const Matrix& matrix, const Tile& tile, const std::string& fragment, const std::string& guard) {
    const bool loads = matrix.name != "d";
    const bool is_generic = b_.random.percent(30);
    const uint32_t offset = loads ? kAlignment * b_.random.below(kMostOffsets) : 0;
    const std::string location = address(scratch_.pointer(tile, is_generic ? Space::kGeneric : tile.space), offset);
    Operands operands = loads ? Operands{fragment, location} : Operands{location, fragment};
    uint32_t stride = matrix.line_bytes();
    if (b_.random.percent(60)) {
      stride = static_cast<uint32_t>(align_up(stride, kAlignment)) + kAlignment * b_.random.below(2);
      operands.push_back(std::to_string(stride * 8 / isa::bits_of(matrix.type)));
      if (b_.random.percent(30)) operands.back() = b_.compute("mov.u32", Type::kB32, {operands.back()});
    }
    b_.emit(typed(fmt::format("{}wmma.{}.{}.sync.aligned.{}.{}{}{}", guard, loads ? "load" : "store", matrix.name,
                              matrix.by_rows ? "row" : "col", name_of(shape_.modifier), is_generic ? "" : ".",
                              is_generic ? "" : isa::name_of(tile.space)),
                  matrix.type),
            operands);
    return stride;
  }

  std::string load(const Matrix& matrix, const Tile& tile) {
    std::string fragment = registers_for(matrix.name);
    access(matrix, tile, fragment, "");
    return fragment;
  }

  /// One warp stores, and each thread reads from some line.
  void store(const Matrix& matrix, const std::string& fragment) {
    const Tile tile = scratch_.take(any_space(), kMatrixBytes, kAlignment);
    const std::string warp = b_.compute("shr.u32", Type::kB32, {b_.thread_index(), "5"});
    const std::string stores =
        b_.compute("setp.eq.u32", Type::kPred, {warp, std::to_string(b_.random.below(b_.mix.threads / 32))});
    const uint32_t stride = access(matrix, tile, fragment, fmt::format("@{} ", stores));
    scratch_.synchronize();
    const std::string line = b_.masked(matrix.lines() - 1);
    const std::string start = b_.compute("mad.wide.u32", Type::kB64, {line, std::to_string(stride), tile.base});
    scratch_.sample({tile.space, start, matrix.line_bytes()}, matrix.type);
    scratch_.hide_nans(tile, matrix.type);
  }

  Builder& b_;
  const Mnemonic& mma_;
  Scratch scratch_;
  Shape shape_;
};

}  // namespace

void write_wmma(Builder& b) {
  static const Forms forms({Opcode::kWmmaMma}, with(Effect::kAligned));
  WmmaWriter(b, b.program.pick(forms)).write();
}

}  // namespace ptxrun::fuzz
