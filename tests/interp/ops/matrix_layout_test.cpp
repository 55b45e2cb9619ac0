// Products of small whole numbers are exact, so Eigen can judge where the elements go. The layouts are the manual's.
#include <gtest/gtest.h>

#include <Eigen/Core>

#include "interp/interpreter.h"
#include "interp/launch/values.h"
#include "tests/forms/kernel_text.h"

namespace ptxrun::testing {
namespace {

using isa::Type;
using Matrix = Eigen::MatrixXi;
/// The row and column of the element at an index in a buffer.
using Layout = std::function<std::pair<int, int>(int)>;

Matrix small_numbers(int rows, int columns, std::string_view seed) {
  StableRandom random = random_for(seed);
  return Matrix::NullaryExpr(rows, columns, [&] { return static_cast<int>(random.next() % 9) - 4; });
}

Bytes laid_out(const Matrix& matrix, Type type, const Layout& place) {
  Bytes data;
  for (int i = 0; i < matrix.size(); ++i)
    append_bits(data, parse_value(type, std::to_string(matrix(place(i).first, place(i).second))), isa::bytes_of(type));
  return data;
}

Layout in_memory(const Matrix& matrix, std::string_view order) {
  return [rows = static_cast<int>(matrix.rows()), columns = static_cast<int>(matrix.cols()), by_rows = order == "row"](
             int i) { return by_rows ? std::pair(i / columns, i % columns) : std::pair(i % rows, i / rows); };
}

/// `place` takes the manual's groupID, threadID_in_group and index. Each further warp is 16 rows down.
Layout in_registers(int per_thread, std::pair<int, int> (*place)(int, int, int)) {
  return [=](int i) {
    const int thread = i / per_thread;
    const auto [row, column] = place(thread % 32 / 4, thread % 4, i % per_thread);
    return std::pair(thread / 32 * 16 + row, column);
  };
}

std::pair<int, int> sum_place(int group, int thread, int i) {
  return {group + 8 * (i / 2 % 2), 8 * (i / 4) + 2 * thread + i % 2};
}

Bytes last_buffer(KernelText kernel) {
  const Outcome outcome = Interpreter().run(std::move(kernel).finish());
  EXPECT_TRUE(outcome.finished()) << outcome.message;
  return outcome.finished() ? outcome.buffers.back() : Bytes();
}

struct MmaLayout {
  const char* mnemonic;
  int k;
  Type factor;
  Type sum;
  std::pair<int, int> (*a)(int, int, int);
  std::pair<int, int> (*b)(int, int, int);
};

TEST(MatrixLayout, MmaFragments) {
  const auto single_a = [](int g, int t, int i) { return std::pair(g + 8 * (i % 2), t + 4 * (i / 2)); };
  const auto single_b = [](int g, int t, int i) { return std::pair(t + 4 * i, g); };
  const auto half_b = [](int g, int t, int i) { return std::pair(2 * t + i % 2 + 8 * (i / 2), g); };
  const auto byte_a = [](int g, int t, int i) { return std::pair(g + 8 * (i / 4 % 2), 4 * t + i % 4 + 16 * (i / 8)); };
  const auto byte_b = [](int g, int t, int i) { return std::pair(4 * t + i % 4 + 16 * (i / 4), g); };
  for (const MmaLayout& layout :
       std::vector<MmaLayout>{{"m16n8k16.row.col.f32.f16.f16.f32", 16, Type::kF16, Type::kF32, sum_place, half_b},
                              {"m16n8k8.row.col.f16.f16.f16.f16", 8, Type::kF16, Type::kF16, sum_place, half_b},
                              {"m16n8k16.row.col.f32.bf16.bf16.f32", 16, Type::kBf16, Type::kF32, sum_place, half_b},
                              {"m16n8k8.row.col.f32.tf32.tf32.f32", 8, Type::kF32, Type::kF32, single_a, single_b},
                              {"m16n8k16.row.col.f64.f64.f64.f64", 16, Type::kF64, Type::kF64, single_a, single_b},
                              {"m16n8k32.row.col.s32.s8.s8.s32", 32, Type::kS8, Type::kS32, byte_a, byte_b},
                              {"m16n8k32.row.col.f32.e4m3.e4m3.f32", 32, Type::kE4m3, Type::kF32, byte_a, byte_b}}) {
    const Matrix a = small_numbers(16, layout.k, "a");
    const Matrix b = small_numbers(layout.k, 8, "b");
    const Matrix c = small_numbers(16, 8, "c");
    KernelText kernel(1, 32);
    const uint32_t bits = std::max(isa::bits_of(layout.sum), 32U);
    const auto load = [&](const std::string& name, Type type, const Bytes& data) {
      return kernel.load_vector(name, type, static_cast<uint32_t>(data.size() / 4 / bits), bits, data);
    };
    const std::string in_a = load("a", layout.factor, laid_out(a, layout.factor, in_registers(layout.k / 2, layout.a)));
    const std::string in_b = load("b", layout.factor, laid_out(b, layout.factor, in_registers(layout.k / 4, layout.b)));
    const std::string in_c = load("c", layout.sum, laid_out(c, layout.sum, in_registers(4, sum_place)));
    kernel.line("mma.sync.aligned.{0} {1}, {2}, {3}, {1};", layout.mnemonic, in_c, in_a, in_b);
    kernel.store_vector("c", layout.sum, 4 * isa::bits_of(layout.sum) / bits, bits);
    EXPECT_EQ(last_buffer(kernel), laid_out(a * b + c, layout.sum, in_registers(4, sum_place))) << layout.mnemonic;
  }
}

TEST(MatrixLayout, SparseMma) {
  const Matrix packed = small_numbers(16, 8, "a");
  const Matrix b = small_numbers(16, 8, "b");
  Matrix a = Matrix::Zero(16, 16);
  std::array<uint32_t, 32> metadata{};
  for (int row = 0; row < 16; ++row) {
    for (int k = 0; k < 8; ++k) {
      const int place = k % 2 * 2 + (row * 5 + k * 3) / 4 % 2;
      a(row, k / 2 * 4 + place) = packed(row, k);
      metadata[row % 8 * 4 + 2] |= static_cast<uint32_t>(place) << (row / 8 * 16 + 2 * k);
    }
  }
  KernelText kernel(1, 32);
  kernel.load_vector("a", Type::kF16, 2, 32, laid_out(packed, Type::kF16, in_registers(4, sum_place)));
  kernel.load_vector("b", Type::kF16, 2, 32, laid_out(b, Type::kF16, in_registers(4, [](int g, int t, int i) {
                                                        return std::pair(2 * t + i % 2 + 8 * (i / 2), g);
                                                      })));
  kernel.load_vector("e", Type::kB32, 1, 32, bytes_holding(metadata));
  kernel.line(
      ".reg .f32 d<4>; mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{{d0, d1, d2, d3}}, {{a0, a1}}, {{b0, b1}}, {{0.0, 0.0, 0.0, 0.0}}, e0, 2;");
  kernel.store_vector("d", Type::kF32, 4, 32);
  EXPECT_EQ(last_buffer(kernel), laid_out(a * b, Type::kF32, in_registers(4, sum_place)));
}

TEST(MatrixLayout, WmmaFromMemoryToMemory) {
  for (const auto& [m, n] : {std::pair(16, 16), std::pair(8, 32), std::pair(32, 8)}) {
    for (uint32_t orders = 0; orders < 16; ++orders) {
      const auto order = [&](uint32_t operand) { return (orders >> operand & 1) != 0 ? "row" : "col"; };
      const Matrix a = small_numbers(m, 16, "a");
      const Matrix b = small_numbers(16, n, "b");
      const Matrix c = small_numbers(m, n, "c");
      const std::string shape = fmt::format("m{}n{}k16", m, n);
      KernelText kernel(1, 32);
      const auto load = [&](const std::string& name, const Matrix& matrix, Type type, uint32_t operand) {
        kernel.add_buffer(name, type, laid_out(matrix, type, in_memory(matrix, order(operand))));
        kernel.line(".reg .b32 {0}_<8>; wmma.load.{0}.sync.aligned.{1}.{2}.{3} {4}, [{0}];", name, order(operand),
                    shape, isa::name_of(type), KernelText::vector_named(name + '_', 8));
        return KernelText::vector_named(name + '_', 8);
      };
      const std::string in_a = load("a", a, Type::kF16, 0);
      const std::string in_b = load("b", b, Type::kF16, 1);
      const std::string in_c = load("c", c, Type::kF32, 2);
      kernel.line("wmma.mma.sync.aligned.{0}.{1}.{2}.f32.f32 {3}, {4}, {5}, {3};", order(0), order(1), shape, in_c,
                  in_a, in_b);
      kernel.line("wmma.store.d.sync.aligned.{}.{}.f32 [c], {};", order(3), shape, in_c);
      EXPECT_EQ(last_buffer(kernel), laid_out(a * b + c, Type::kF32, in_memory(c, order(3)))) << shape << ' ' << orders;
    }
  }
}

constexpr int kLeading = 4096;
constexpr int kStride = 1024;
constexpr int kRegion = 16384;

/// The manual's canonical layouts for 16-bit elements, with a swizzle of `width` chunks. `matrix` has K along its rows.
Bytes in_canonical_layout(const Matrix& matrix, int width, bool transposed) {
  Bytes data(kRegion);
  for (int row = 0; row < matrix.rows(); ++row) {
    for (int k = 0; k < matrix.cols(); ++k) {
      const int offset =
          !transposed  ? row % 8 * 16 * width + row / 8 * kStride + k % 8 * 2 + k / 8 * (width == 1 ? kLeading * 2 : 16)
          : width == 1 ? row % 8 * 2 + row / 8 * kStride + k % 8 * 16 + k / 8 * kLeading * 2
                       : row % (8 * width) * 2 + row / (8 * width) * kLeading + k % 8 * 16 * width + k / 8 * kStride;
      store_as(&data.at(offset ^ (offset >> 7 & (width - 1)) << 4),
               static_cast<uint16_t>(parse_value(Type::kF16, std::to_string(matrix(row, k)))));
    }
  }
  return data;
}

TEST(MatrixLayout, WgmmaDescriptors) {
  const Matrix a = small_numbers(64, 16, "a");
  const Matrix b = small_numbers(16, 64, "b");
  for (const auto& [mode, width] : {std::pair(0U, 1), std::pair(1U, 8), std::pair(2U, 4), std::pair(3U, 2)}) {
    for (int transposes = 0; transposes < 4; ++transposes) {
      const uint64_t fields =
          uint64_t{mode} << 62 | uint64_t{kStride / 16} << 32 | (width == 1 ? 2 : 1) * uint64_t{kLeading / 16} << 16;
      KernelText kernel(1, 128);
      const auto place = [&, width = width](const std::string& name, const Matrix& matrix, bool transposed) {
        kernel.add_buffer(name, Type::kF16, in_canonical_layout(matrix, width, transposed));
        kernel.line(
            ".shared .align 1024 .b8 {0}_tile[{1}]; .reg .b32 {0}_at; .reg .b64 {0}_is; mov.u32 {0}_at, {0}_tile;\n"
            "cvt.u64.u32 {0}_is, {0}_at; shr.u64 {0}_is, {0}_is, 4; or.b64 {0}_is, {0}_is, {2:#x};",
            name, kRegion, fields);
        kernel.copy_to_shared(name + "_at", name, kRegion);
      };
      place("a", a, transposes % 2 != 0);
      place("b", b.transpose(), transposes / 2 != 0);
      kernel.line(
          ".reg .f32 d<32>; bar.sync 0; wgmma.mma_async.sync.aligned.m64n64k16.f32.f16.f16 {}, a_is, b_is, 0, -1, 1, "
          "{}, {};\n"
          "wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;",
          KernelText::vector_named("d", 32), transposes % 2, transposes / 2);
      kernel.store_vector("d", Type::kF32, 32, 32);
      EXPECT_EQ(last_buffer(kernel), laid_out(-a * b, Type::kF32, in_registers(32, sum_place)))
          << width << ' ' << transposes;
    }
  }
}

}  // namespace
}  // namespace ptxrun::testing
