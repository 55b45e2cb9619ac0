#include <gmock/gmock.h>

#include "interp/launch/npy.h"
#include "support/errors.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;

Launch with_argument(std::string_view text) {
  Launch launch;
  add_argument(launch, text, {});
  return launch;
}

std::vector<uint32_t> scalar(std::string_view text) { return words_of(with_argument(text).arguments.front().bytes); }
std::vector<uint32_t> buffer(std::string_view text) { return words_of(with_argument(text).buffers.front().data); }

std::string npy(std::string_view header, std::string_view data) {
  return std::string("\x93NUMPY\1\0", 8) + static_cast<char>(header.size()) + '\0' + std::string(header) +
         std::string(data);
}

Bytes npy_values(std::string_view file, isa::Type type) {
  return decode_npy({as_bytes(file).begin(), as_bytes(file).end()}, type).data;
}

TEST(Arguments, ReadValuesOfEveryKind) {
  EXPECT_THAT(scalar("s32:-2147483648"), ElementsAre(0x8000'0000));
  EXPECT_THAT(scalar("n=f32:0.1"), ElementsAre(0x3DCC'CCCD));
  EXPECT_THAT(scalar("f32:0f7FC00001"), ElementsAre(0x7FC0'0001));
  EXPECT_THAT(scalar("f64:-inf"), ElementsAre(0, 0xFFF0'0000));
  EXPECT_THAT(buffer("f16[2]:1, -2.5"), ElementsAre(0xC100'3C00));
  EXPECT_THAT(buffer("f32[3]:iota"), ElementsAre(0, 0x3F80'0000, 0x4000'0000));
  EXPECT_THAT(buffer("b32[]:-1,0x10"), ElementsAre(0xFFFF'FFFF, 16));
}

TEST(Arguments, LayOutStructuresAsC) {
  const Launch launch = with_argument("{u8:1, {s16:2,3,4}, p=f32[2]:5,6, u32:7}");
  EXPECT_THAT(words_of(launch.argument_bytes(std::vector<uint64_t>{9}, {}).front()),
              ElementsAre(0x0002'0001, 0x0004'0003, 9, 0, 7, 0));
  EXPECT_EQ(launch.buffers.front().name, "p");
}

TEST(Arguments, RefuseWhatDoesNotFit) {
  for (const char* text : {"5", "int:5", "u8:256", "u32:-1", "s8:128", "u32:1.5", "f32:", "f32[2]:1", "f32[]",
                           "f32[-1]", "f32[2", "f32[2][3]:iota", "f32[2]]", "f32[2]iota", "u8[99999999999999]",
                           "pred:1", "{u32:1", "f32[2]:@missing.npy", "{a=u8[1],a=u8[1]}"}) {
    EXPECT_THROW(with_argument(text), BadInput) << text;
  }
}

TEST(Npy, ReadsAnyByteAndAxisOrder) {
  const std::string columns("\0\1\0\4\0\2\0\5\0\3\0\6", 12);
  EXPECT_THAT(
      words_of(npy_values(npy("{'descr': '>u2', 'fortran_order': True, 'shape': (2, 3), }", columns), isa::Type::kU16)),
      ElementsAre(0x0002'0001, 0x0004'0003, 0x0006'0005));
}

TEST(Npy, RefusesTheWrongTypeOrSize) {
  const std::string file = npy("{'descr': '<f4', 'fortran_order': False, 'shape': (1,), }", "abcd");
  EXPECT_EQ(as_text(npy_values(file, isa::Type::kB32)), "abcd");
  EXPECT_THROW(npy_values(file, isa::Type::kS32), BadInput);
  for (size_t size = 0; size < file.size(); ++size)
    EXPECT_THROW(npy_values(file.substr(0, size), isa::Type::kF32), BadInput);
}

TEST(Npy, TakesOnlyBitsForAFormatThatNumpyLacks) {
  const auto file = [](const std::string& dtype) {
    return npy("{'descr': '" + dtype + "', 'fortran_order': False, 'shape': (1,), }", "ab");
  };
  for (const char* dtype : {"<u2", "<i2", "<V2", "|V2"})
    EXPECT_EQ(as_text(npy_values(file(dtype), isa::Type::kBf16)), "ab");
  EXPECT_THROW(npy_values(file("<f2"), isa::Type::kBf16), BadInput);
  EXPECT_THROW(npy_values(file("<f2"), isa::Type::kE4m3x2), BadInput);
}

TEST(Npy, SwapsEachHalfOfABigEndianComplexNumber) {
  EXPECT_EQ(as_text(npy_values(npy("{'descr': '>c8', 'fortran_order': False, 'shape': (1,), }", "abcdefgh"),
                               isa::Type::kB64)),
            "dcbahgfe");
}

TEST(Npy, RefusesAShapeThatTheDataLacks) {
  // The last wraps around to one element.
  for (const std::string shape : {"1099511627776,", "-1,", "99999999999999999999999,", "274177, 67280421310721"}) {
    const std::string file = npy("{'descr': '<f4', 'fortran_order': True, 'shape': (" + shape + "), }", "abcd");
    EXPECT_THROW(npy_values(file, isa::Type::kF32), BadInput) << shape;
  }
}

TEST(Npy, WritesTheFormatOfNumpy) {
  std::string header = "{'descr': '<i2', 'fortran_order': False, 'shape': (2,), }";
  header.resize(117, ' ');
  EXPECT_EQ(npy_header({"x", isa::Type::kS16, as_bytes("abcd"), {{2}}}), npy(header + '\n', ""));
}

}  // namespace
}  // namespace ptxrun::testing
