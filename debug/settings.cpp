// What `set` changes about a session.
#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

bool is_on(std::string_view word) {
  if (!is_one_of(word, {"", "on", "off"})) throw BadInput(fmt::format("'{}' is neither 'on' nor 'off'", word));
  return word != "off";
}

void set_stepping(Console& console, std::string_view word) {
  if (!is_one_of(word, {"ptx", "source"})) throw BadInput("'set stepping' takes 'ptx' or 'source'");
  console.wants_ptx = word == "ptx";
  console.session.step_by_source(!console.wants_ptx);
  console.listing.forget_position();
}

void set_checkpoint_memory(Console& console, std::string_view size) {
  constexpr std::array<std::string_view, 3> kUnits = {"K", "M", "G"};
  const std::string_view digits = size.substr(0, size.find_first_not_of("0123456789"));
  std::string unit(trim(size.substr(digits.size())));
  std::ranges::transform(unit, unit.begin(), [](unsigned char each) { return std::toupper(each); });
  if (is_one_of(unit.substr(std::min<size_t>(unit.size(), 1)), {"B", "IB"})) unit.resize(1);
  const std::optional<uint32_t> count = parse_number<uint32_t>(digits);
  const auto power = std::ranges::find(kUnits, unit) - kUnits.begin() + 1;
  if (!count || (power > std::ssize(kUnits) && size != "0"))
    throw BadInput(fmt::format("'{}' is not a size such as 512M, 2G or 0", size));
  console.session.timeline().set_budget(uint64_t{*count} << (10 * power));
}

}  // namespace

const Commands& session_settings() {
  static const Commands commands = {
      {"sanitize", "on|off", "Stop at races, uninitialized values, leaks and misused barriers",
       [](Console& console, std::string_view word) { console.session.set_sanitizing(is_on(word)); }},
      {"stepping", "ptx|source", "Which lines 'step', 'next', 'list' and bare numbers go by", set_stepping},
      {"checkpoint-memory", "SIZE", "How much memory may be spent to make going back quick: 512M, 2G or 0",
       set_checkpoint_memory},
      {"listsize", "N", "How many lines 'list' shows",
       [](Console& console, std::string_view count) {
         console.listing.length = std::max(number_in(count, "a count"), 1U);
       }},
      {"pagination confirm height width print breakpoint", "...", "Nothing; for scripts that were written for gdb",
       [](Console&, std::string_view) {}},
  };
  return commands;
}

}  // namespace ptxrun::debug
