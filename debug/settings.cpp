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
  console.granularity = word == "ptx" ? Granularity::kPtxLine : Granularity::kSourceLine;
  console.listing.forget_position();
}

}  // namespace

const Commands& session_settings() {
  static const Commands commands = {
      {"sanitize", "on|off", "Stop at races, uninitialized values, leaks and misused barriers",
       [](Console& console, std::string_view word) { console.session.set_sanitizing(is_on(word)); }},
      {"stepping", "ptx|source", "Which lines 'step', 'next', 'list' and bare numbers go by", set_stepping},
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
