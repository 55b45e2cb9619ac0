// Whatever we print, we read back as the same thing.
#include <gtest/gtest.h>

#include "fuzz/generate/generator.h"
#include "fuzz/reduce/editable_program.h"
#include "interp/interpreter.h"
#include "interp/launch/values.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

TEST(RoundTrip, PrintedPtxParsesToTheSameProgram) {
  for (uint64_t index = 0; index < 200; ++index) {
    const Launch original = fuzz::generate(11, index).prepared();
    const Launch printed = reduce::print(reduce::read_program(original));
    const Launch again = reduce::print(reduce::read_program(printed));
    ASSERT_EQ(again.files.front().text, printed.files.front().text) << "program " << index;
    const Outcome outcome = Interpreter().run(printed);
    ASSERT_TRUE(outcome.finished()) << outcome.message;
    ASSERT_EQ(outcome.buffers, Interpreter().run(original).buffers) << "program " << index;
  }
}

TEST(RoundTrip, PrintedValuesParseToTheSameBits) {
  StableRandom random(12);
  for (const char* name :
       {"u8", "s8", "s16", "u32", "s64", "u64", "b128", "f16", "bf16", "f16x2", "f32", "f64", "e4m3", "e5m2"}) {
    const isa::Type type = parse_type(name);
    for (int trial = 0; trial < 5000; ++trial) {
      const Uint128 high = random.next();
      // Shifted, so that subnormal numbers and zero come often.
      const uint64_t shift = trial % 2 == 0 ? 0 : random.next() % isa::bits_of(type);
      const Uint128 bits = (high << 64 | random.next()) >> (128 - isa::bits_of(type)) >> shift;
      const std::string text = format_value(type, bits);
      ASSERT_TRUE(text == "nan" || parse_value(type, text) == bits) << name << ' ' << text;
      ASSERT_TRUE(parse_value(type, format_bits(type, bits)) == bits) << name << ' ' << text;
    }
  }
}

TEST(RoundTrip, NamesInACaseStayText) {
  const std::vector<std::string> pieces = {"\"",   "'",    "'''", "\\", "\n", "\r", "\t",
                                           "\x01", "\x7F", "#",   "]",  " ",  "a",  "\xC3\xA9"};
  StableRandom random(13);
  const auto name = [&] {
    std::string text;
    for (uint64_t left = 1 + random.next() % 6; left > 0; --left) text += pieces[random.next() % pieces.size()];
    return text;
  };
  const Scratch scratch;
  for (int trial = 0; trial < 300; ++trial) {
    Case written;
    written.ptx = {name(), name()};
    written.kernel = name();
    written.arguments = {"u8[1]:@" + name()};
    scratch.write("case.toml", to_toml(written));
    const Case read = read_case(scratch.path_of("case.toml"));
    ASSERT_EQ(std::tie(read.ptx, read.kernel, read.arguments),
              std::tie(written.ptx, written.kernel, written.arguments));
  }
}

}  // namespace
}  // namespace ptxrun::testing
