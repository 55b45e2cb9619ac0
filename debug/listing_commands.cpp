// Commands that show the text of a program.
#include <fmt/format.h>

#include <algorithm>

#include "debug/command.h"

namespace ptxrun::debug {
namespace {

/// Unlike a breakpoint's, this line need not have code.
Line line_named(Console& console, std::string_view location, std::string_view file) {
  location = trim(location);
  const size_t colon = location.rfind(':');
  const bool has_file = colon != std::string_view::npos;
  if (const auto number = parse_number<uint32_t>(location.substr(has_file ? colon + 1 : 0)))
    return {has_file ? file_named(console.session.program(), location.substr(0, colon)) : file, *number};
  return console.places().line_of(console.locations_at(location).front());
}

void list(Console& console, std::string_view arguments) {
  Listing& listing = console.listing;
  const Frame here = console.session.here();
  const std::string_view file = listing.listed_file().value_or(console.places().line_of(here).file);
  if (is_one_of(arguments, {"", "+", "-"})) {
    console.out << listing.more(arguments == "-" ? Direction::kBackward : Direction::kForward,
                                console.places().line_of(here));
  } else if (is_one_of(arguments, {".", "ptx"})) {
    console.out << listing.around(arguments == "." ? console.places().line_of(here) : ptx_line(here));
  } else if (arguments == "source") {
    if (!source_line(here)) throw BadInput("this function has no .loc lines; nvcc writes them with -lineinfo");
    console.out << listing.around(*source_line(here));
  } else if (const auto [from, to] = split_once(arguments, ','); from.size() == arguments.size()) {
    console.out << listing.around(line_named(console, from, file));
  } else if (from.empty()) {
    const Line last = line_named(console, to, file);
    console.out << listing.between({last.file, std::max(last.number, listing.length) - listing.length + 1},
                                   last.number);
  } else {
    const Line first = line_named(console, from, file);
    console.out << (to.empty() ? listing.from(first)
                               : listing.between(first, line_named(console, to, first.file).number));
  }
}

}  // namespace

const Commands& listing_commands() {
  using enum Command::Takes;
  static const Commands commands = {
      {"list l", "[LOCATION | FIRST,LAST | - | ptx | source]", "Show lines of PTX or of its source", list, kLocation,
       Command::OnEnter::kGoOn},
      {"directory", "FOLDER", "Look there too for source files",
       [](Console& console, std::string_view folder) {
         console.session.add_folder(std::string(required(folder, "a folder")));
       }},
  };
  return commands;
}

}  // namespace ptxrun::debug
