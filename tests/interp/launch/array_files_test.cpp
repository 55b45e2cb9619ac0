// Buffers in files. NumPy 2 wrote data/stored.npz and data/compressed.npz.
#include "interp/launch/array_files.h"

#include <fmt/format.h>

#include "interp/launch/case.h"
#include "interp/launch/values.h"
#include "support/errors.h"
#include "tests/common/commands.h"
#include "tests/common/kernels.h"

namespace ptxrun::testing {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using namespace std::string_literals;

class ArrayFiles : public CommandTest {
 protected:
  ArrayFiles() {
    write("nop.ptx", kernel_with(""));
    output_of("cp \"$SOURCE\"/tests/data/*.npz .");
  }

  static std::string values_in(const Buffer& buffer) {
    std::string values;
    for (size_t i = 0; i < element_count(buffer.type, buffer.data); ++i)
      values += (i > 0 ? " " : "") + format_value(buffer.type, element_of(buffer.type, buffer.data, i));
    return values;
  }

  /// The buffer's values, or the error.
  std::string loaded(const std::string& argument) const try {
    Launch launch;
    add_argument(launch, argument, {path_of("")});
    return values_in(launch.buffers.front());
  } catch (const BadInput& error) {
    return error.what();
  }

  std::string loaded(const std::string& type, const std::string& name, std::string_view content) const {
    write(name, content);
    return loaded(fmt::format("{}:@{}", type, name));
  }

  std::string loaded_by_case(const std::string& format, const std::string& argument) const {
    write("case.toml", fmt::format("{}\nptx = 'nop.ptx'\nargs = ['{}']\n", format, argument));
    return values_in(prepare(read_case(path_of("case.toml"))).buffers.front());
  }
};

TEST_F(ArrayFiles, TextIsReadAsPeopleSaveIt) {
  const std::vector<std::pair<std::string, std::string>> files = {
      {"x.csv", "1.5,2\n-3,40\n"},
      {"X.CSV",
       "\xEF\xBB\xBF"
       "1.5,2\r\n-3,40\r\n\r\n"},
      {"x.csv", "1.5,2\r-3,40"},
      {"x.csv", "a,\"b, in \xC2\xB5m\"\n\"1.5\", \"2\",\n-3 ,+4e1,\n,,\n"},
      {"x.csv", "sep=;\nResults of run B\n\nx1;x2\n1.5;2\n-3;40\n"},
      {"x.csv", "value\n1.5\n2\n-3\n40\n"},
      {"x.tsv", "my x\tmy y\n1.5\t2\n-3\t40\n"},
      {"x.txt", "# saved by NumPy\n1.500000000000000000e+00 2.000000000000000000e+00\n  -3\t 40 # last\n"},
      {"x.txt", "1.5, 2, -3, 40"},
      {"x.txt",
       "\xFF\xFE"
       "1\0.\0"
       "5\0\t\0"
       "2\0\r\0\n\0-\0"
       "3\0\t\0"
       "4\0"
       "0\0"s},
      {"x.txt",
       "\xFE\xFF\0"
       "1\0.\0"
       "5\0 \0"
       "2\0 \0-\0"
       "3\0 \0"
       "4\0"
       "0"s},
      {"x.json", "\xEF\xBB\xBF[[1.5, 2],\r\n [-3, 4e1]]"},
      {"x.json", R"({"only": [1.5, 2, "-3", "0x42200000"]})"},
  };
  for (const auto& [name, content] : files) {
    EXPECT_EQ(loaded("f32[]", name, content), "1.5 2 -3 40") << content;
    EXPECT_EQ(loaded("f32[4]", name, content), "1.5 2 -3 40") << content;
  }
  EXPECT_EQ(loaded("s8[]", "x.txt", "-1.280000000000000000e+02\n1.0\n"), "-128 1");
  EXPECT_EQ(loaded("u64[]", "x.json", "[18446744073709551615]"), "18446744073709551615");
  EXPECT_EQ(loaded("f16[]", "x.csv", "nan,-inf,Infinity,65504"), "nan -inf inf 65504");
  EXPECT_EQ(loaded("u8[5]", "x.txt", "1 2 3\n4 5\n"), "1 2 3 4 5");
  EXPECT_EQ(loaded("f32[4]", "x.csv", "0,1\n2.5,3.5\n"), "0 1 2.5 3.5");
}

TEST_F(ArrayFiles, WhatIsAmbiguousIsRefusedWithItsCause) {
  const std::vector<std::array<std::string, 4>> files = {{
      {"f32[]", "x.csv", "1,5;2,5\n", "line 1: the comma in '1,5' may be a decimal comma"},
      {"f32[]", "x.tsv", "1,5\n2,5\n", "decimal comma"},
      {"f32[]", "x.txt", "1,5 2,5\n", "decimal comma"},
      {"f32[]", "x.csv", "price\n1,5\n2,5\n", "decimal commas"},
      {"u32[]", "x.csv", "1,000\n2,500\n", "thousands"},
      {"f32[]", "x.csv", ",0,1\n0,1.5,2.5\n", "index"},
      {"f32[]", "x.csv", "0,1\n1.5,2.5\n", "header of column numbers"},
      {"f32[]", "x.csv", "1,2\n3\n", "line 2: this row has 1 values and the first has 2"},
      {"f32[]", "x.csv", "1,,2\n", "field 2 is empty"},
      {"f32[]", "x.csv", "1,2\n,\n3,4\n", "only empty fields"},
      {"f32[]", "x.csv", "1\n#N/A\n3\n", "line 2: '#N/A' is not a value"},
      {"f32[]", "x.csv", "NA\n2\n", "line 1: 'NA' is not a value"},
      {"f32[]", "x.csv", "1.5x\n2\n", "line 1: '1.5x' is not a value"},
      {"f32[]", "x.csv", "a,b\n", "no numbers"},
      {"f32[]", "x.csv", "a,b,c\n1,2,\n", "2 values under a header of 3"},
      {"f32[]", "x.csv", "\xEF\xBC\x91\n2\n", "line 1"},
      {"f32[]", "x.csv", "\0\0\x80\x3f"s, "not text; raw@FILE"},
      {"f32[3]", "x.csv", "1,2\n", "expected 3 values, but there are 2"},
      {"f16[]", "x.csv", "70000\n", "beyond the range of f16"},
      {"s32[]", "x.csv", "1.5\n", "not a whole number"},
      {"u64[]", "x.txt", "9.007199254740993e15\n", "may have lost"},
      {"b32[]", "x.csv", "1.0\n", "does not say which"},
      {"f16x2[]", "x.csv", "1\n", "its bits after 0x"},
      {"f32[]", "x.json", "[[1, 2], [3]]", "at [1]: expected a list of 2"},
      {"f32[]", "x.json", "[1, null]", "at [1]: expected a number"},
      {"f32[]", "x.json", "[1, 2", "not JSON"},
      {"f32[]", "x.json", std::string(100'000, '[') + std::string(100'000, ']'), "nested too deeply"},
      {"f32[]", "x.json", R"({"a": [1], "b": [2]})", "several arrays (a, b)"},
      {"f32[]", "x.dat", "1.0 2.0\n", "numbers as text"},
      {"f32[]", "x.csv.gz", "\x1f\x8b\x08\x08", "not that of a format"},
      {"f32[]", "x.npz", "1234", "not a .npz file"},
  }};
  for (const auto& [type, name, content, cause] : files) EXPECT_THAT(loaded(type, name, content), HasSubstr(cause));
}

TEST_F(ArrayFiles, RawTakesAnyFilesBytes) {
  EXPECT_THAT(loaded("u8[]", "words.txt", "hi\n"), HasSubstr("raw@FILE"));
  EXPECT_EQ(loaded("u8[]:raw@words.txt"), "104 105 10");
  EXPECT_EQ(loaded("u8[]", "digits.dat", "1 2"), "49 32 50");
}

TEST_F(ArrayFiles, NpzIsReadStoredOrCompressed) {
  EXPECT_EQ(loaded("f32[]:@stored.npz"), "0 1 2 3 4 5");
  EXPECT_EQ(loaded("s32[6]:@compressed.npz:a"), "0 3 1 4 2 5");
  EXPECT_EQ(loaded("b=f16[]:@compressed.npz"), "0.5 -2");
  EXPECT_THAT(loaded("f16[]:@compressed.npz"), HasSubstr("several arrays (a, b)"));
  EXPECT_THAT(loaded("f16[]:@compressed.npz:c"), HasSubstr("no array 'c'"));
  EXPECT_THAT(loaded("bf16[]:@compressed.npz:b"), HasSubstr("(float16), not bf16"));
  std::string damaged = read("stored.npz");
  damaged[damaged.find("PK\1\2") - 1] ^= 1;
  EXPECT_THAT(loaded("f32[]", "damaged.npz", damaged), HasSubstr("damaged"));
  for (size_t size = 1; size < damaged.size(); size += 13)
    EXPECT_THAT(loaded("f32[]", "short.npz", read("stored.npz").substr(0, size)), HasSubstr("short.npz: ")) << size;
}

TEST_F(ArrayFiles, SavingKeepsTheShape) {
  output_of(
      "ptxrun run nop.ptx --arg 'x=f32[]:@stored.npz' --save x=o.csv --save x=o.TSV --save x=o.txt --save x=o.json "
      "--save x=o.npy");
  EXPECT_EQ(read("o.csv"), "0.0,1.0,2.0\n3.0,4.0,5.0\n");
  EXPECT_EQ(read("o.TSV"), "0.0\t1.0\t2.0\n3.0\t4.0\t5.0\n");
  EXPECT_EQ(read("o.txt"), "0.0 1.0 2.0\n3.0 4.0 5.0\n");
  EXPECT_EQ(read("o.json"), "[[0.0, 1.0, 2.0],\n[3.0, 4.0, 5.0]]\n");
  EXPECT_THAT(read("stored.npz"), HasSubstr(read("o.npy")));
  for (const char* text : {"1,2,3\n", "1\n2\n3\n"}) {
    write("in.csv", text);
    output_of("ptxrun run nop.ptx --arg 'x=u8[]:@in.csv' --save x=in.csv --save x=o.npy");
    EXPECT_EQ(read("in.csv"), text);
    EXPECT_THAT(read("o.npy"), HasSubstr("'shape': (3,)"));
  }
}

TEST_F(ArrayFiles, OnlyNpzHoldsSeveralBuffers) {
  write("two.ptx", std::string(kHeader) + ".entry k(.param .u64 a, .param .u64 b) {}");
  const std::string launch = "ptxrun run two.ptx --arg 'a=u8[]:1,2' --arg 'b=f64[]:3' ";
  output_of(launch + "--save a=o.npz --save b=./o.npz");
  EXPECT_EQ(loaded("u8[]:@o.npz:a") + ", " + loaded("f64[]:@o.npz:b"), "1 2, 3");
  expect_failure(launch + "--save a=o.csv --save b=o.csv", 2, "only a .npz file holds several");
  expect_failure(launch + "--save a=o.xlsx", 2, "ptxrun writes");
}

TEST_F(ArrayFiles, EveryFormatGivesBackWhatWasSaved) {
  StableRandom random(1);
  for (const char* name :
       {"u8", "s16", "s64", "u64", "b32", "b128", "f16", "bf16", "f32", "f64", "e4m3", "e5m2", "f16x2"}) {
    const isa::Type type = parse_type(name);
    Bytes data;
    while (element_count(type, data) < 120) {
      const Uint128 bits = (Uint128{random.next()} << 64 | random.next()) >> (128 - isa::bits_of(type));
      if (format_value(type, bits) != "nan") append_bits(data, bits, isa::bytes_of(type));
    }
    for (const char* file : {"o.csv", "o.tsv", "o.txt", "o.json", "o.npy", "o.npz"}) {
      write_arrays(path_of(file), std::array{ArrayView{"x", type, data, {{40, 3}}}});
      const Array again = read_array(path_of(file), {type});
      EXPECT_TRUE(again.data == data) << name << ' ' << file;
      EXPECT_THAT(again.shape.value().extents, ElementsAre(40, 3));
    }
  }
}

TEST_F(ArrayFiles, CasesThatReadTextAreFormat3AndFindTheirFilesFromAnywhere) {
  output_of("mkdir cases && ptxrun run nop.ptx --arg '{x=s32[]:@compressed.npz:a}' --print x --save-case cases/k.toml");
  EXPECT_THAT(read("cases/k.toml"), HasSubstr("format = 3"));
  output_of("ptxrun record cases/k.toml --out copy --driver \"$DROPIN\" && rm *.npz && ptxrun replay copy");
  EXPECT_EQ(output_of("ptxrun run copy/k.toml"), "x = [0, 3, 1, 4, 2, 5]\n");
}

TEST_F(ArrayFiles, EarlierCasesKeepTheBytesThatTheyWereWrittenFor) {
  write("words.txt", "hi\n");
  write("digits.txt", "1 2");
  write("saved.csv", "\0\0\x80\x3f"s);
  for (const char* format : {"format = 1", "format = 2", ""}) {
    EXPECT_EQ(loaded_by_case(format, "u8[]:@words.txt"), "104 105 10");
    EXPECT_EQ(loaded_by_case(format, "{ x = u8[3]:@digits.txt }"), "49 32 50");
    EXPECT_EQ(loaded_by_case(format, "f32[1]:@saved.csv"), "1");
    EXPECT_EQ(loaded_by_case(format, "f32[]:@digits.txt"), "1 2");
    EXPECT_EQ(loaded_by_case(format, "u8[2]:@digits.txt"), "1 2");
  }
  EXPECT_EQ(loaded_by_case("format = 1", "u8[]:@digits.txt"), "49 32 50");
  EXPECT_EQ(loaded_by_case("", "u8[]:@digits.txt"), "1 2");
  for (const std::string name : {"packed.gz", "prose.txt"}) {
    write(name, "ab");
    EXPECT_EQ(loaded_by_case("format = 1", "u16[]:@" + name), "25185");
    EXPECT_THROW(loaded_by_case("format = 1", "f16[]:@" + name), BadInput);
  }
  EXPECT_THROW(loaded_by_case("format = 3", "u8[]:@words.txt"), BadInput);
}

// Release 0.1.0 stored these: a .csv file read as bytes, float16 as bf16, and an integer for a float parameter.
TEST_F(ArrayFiles, EarlierRecordingsStillReplay) {
  EXPECT_THAT(output_of("ptxrun replay \"$SOURCE/tests/data/format-1\""), HasSubstr("1 of 1 agree"));
}

TEST_F(ArrayFiles, EarlierCasesStillPassTheirBits) {
  const Finished finished = run("ptxrun run \"$SOURCE/tests/data/format-1/k.toml\" --save-case new.toml");
  EXPECT_EQ(finished.status, 0) << finished.err;
  EXPECT_THAT(finished.err, HasSubstr("'s32:2' is passed as bits, as b32:0x00000002"));
  EXPECT_THAT(read("new.toml"), HasSubstr("halves=b16[]"));
  EXPECT_EQ(run("ptxrun run new.toml").err, "");
}

}  // namespace
}  // namespace ptxrun::testing
