// One value as text.
#pragma once

#include "debug/inspect/thread_view.h"

namespace ptxrun::debug {

/// What follows the slash in `print/x` or `x/4f32`.
struct Format {
  enum class Layout : uint8_t { kThread, kWarp, kMatrix };

  char letter = 0;  ///< One of gdb's `xduotfcazs`, or none.
  std::optional<Type> type = {};
  Layout layout = Layout::kThread;  ///< Only for `print`, where these are `w` and `m`.
  std::optional<uint64_t> count = {};
  uint32_t unit = 0;  ///< Only for `x`: the bytes of gdb's `b`, `h`, `w` or `g`.
};

// gdb has these limits too.
constexpr uint64_t kMaxElements = 200;
constexpr uint64_t kMinRepeats = 10;

/// How much is said about a value: in a table's cell, after its name in a list, or when it is printed alone.
enum class Detail : uint8_t { kBrief, kListed, kFull };

/// These take any `/FORMAT` off the front of a command's arguments.
Format take_print_format(std::string_view& arguments);
Format take_examine_format(std::string_view& arguments);

/// On one line: "42", "{1, 2.5}", "(f32 *) 0x10000000c <y+12>".
std::string format(const ThreadView& view, const Value& value, const Format& how = {}, Detail detail = Detail::kFull);
/// Like format(), but with no remarks on bits or addresses, for a table.
std::string format_briefly(const ThreadView& view, const Value& value, const Format& how);
/// As C writes it between these quotes.
std::string escaped(uint8_t c, char quote);
/// In quotes and with C's escapes, up to a zero byte, which `length` then counts.
std::string format_string(std::span<const std::byte> bytes, size_t& length);

}  // namespace ptxrun::debug
