#include "interp/launch/inputs/line_recovery.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "grammar/lexer.h"
#include "support/binary.h"
#include "support/text.h"

namespace ptxrun::cubin {
namespace {

/// The statements from one blank line to the next. They share a `.loc`, since each of those has left a blank line.
struct Stretch {
  size_t slot = 0;  ///< The offset of the blank line before it.
  uint32_t first_line = 0;
  uint32_t last_line = 0;  ///< Zero if it has only labels.
  uint32_t blank_lines = 0;
  bool starts_function = false;
  bool starts_block = false;
};

struct Layout {
  std::vector<Stretch> stretches;
  size_t debug_strings = 0;        ///< How many labels its `.debug_str` has.
  std::string_view debug_section;  ///< All of that section.
  bool has_lines = false;
};

Layout layout_of(std::string_view text) {
  Layout layout;
  Stretch next{.starts_function = true};
  uint32_t line = 1;
  size_t depth = 0;
  bool is_between_statements = false;
  std::string_view section;
  std::string_view previous = text.substr(0, 0);
  syntax::Lexer lexer(text);
  for (auto token = lexer.next_token().text; !token.empty(); previous = token, token = lexer.next_token().text) {
    const std::string_view gap(previous.end(), token.begin());
    const auto breaks = static_cast<uint32_t>(std::ranges::count(gap, '\n'));
    line += breaks + static_cast<uint32_t>(std::ranges::count(previous, '\n'));
    if (breaks > 1 && depth > 0 && is_between_statements && gap.ends_with("\n\n")) {
      // A stretch of labels alone is the start of the next.
      if (!layout.stretches.empty() && layout.stretches.back().last_line == 0 && !next.starts_function) {
        next = layout.stretches.back();
        layout.stretches.pop_back();
      }
      next.slot = static_cast<size_t>(token.data() - text.data()) - 1;
      next.first_line = line;
      next.blank_lines += breaks - 1;
      layout.stretches.push_back(std::exchange(next, {}));
    }
    if (token == "{") {
      is_between_statements |= depth++ == 0;
    } else if (token == "}") {
      if (section == ".debug_str") layout.debug_section = {layout.debug_section.begin(), token.end()};
      if (depth == 1) next = {.starts_function = true}, section = {};
      if (depth > 0) --depth;
    } else {
      if (is_between_statements) next.starts_block = false;
      next.starts_block |= token == "bra" || token == "bra.uni" || token == ":";
      if (token == ":" && !next.starts_function && layout.stretches.back().last_line == 0)
        layout.stretches.back().starts_block = true;
      is_between_statements = token == ";" || token == ":";
      if (token == ";" && !next.starts_function) layout.stretches.back().last_line = line;
      if (token == ":" && section == ".debug_str") ++layout.debug_strings;
      if (previous == ".section") section = token;
      if (previous == ".section" && token == ".debug_str") layout.debug_section = previous;
      layout.has_lines |= token == ".loc" || token == ".file";
    }
  }
  return layout;
}

/// Null unless the sightings of the stretch leave no doubt. `previous` is the latest place before it.
const Place* place_of(const Stretch& stretch, std::span<const Sighting> sightings, const Place* previous) {
  const bool is_inherited = std::ranges::all_of(sightings, &Sighting::is_inherited);
  const Place* place = nullptr;
  for (const Sighting& each : sightings) {
    if (each.is_inherited != is_inherited) continue;
    if (place != nullptr && place != each.place) return nullptr;
    place = each.place;
  }
  if (place == nullptr || !is_inherited) return place;
  // Compilers give line 0 to what they have moved to the start of a block.
  if (place->inlined_at == nullptr)
    return !stretch.starts_block || previous == nullptr || place == previous ? place : nullptr;
  // Any `.loc` may have moved to another inlined copy. There was none if a block has only its usual blank line.
  return place == previous && stretch.starts_block && stretch.blank_lines == 1 ? place : nullptr;
}

/// Writes directives, and then the files and the names of functions to which they refer.
class DirectiveWriter {
 public:
  /// `strings` are the debug strings of this file.
  DirectiveWriter(std::string& text, std::string_view strings) : text_(text), strings_(strings) {}

  void start_function() {
    current_ = nullptr;
    latest_.clear();
  }
  void move_to(const Place* place) {
    if (place == std::exchange(current_, place)) return;
    if (place == nullptr) {
      text_ += ".loc 1 0 0";
      return;
    }
    // `inlined_at` names the latest `.loc` with that position, so the calls come first, unless they already are that.
    std::vector<const Place*> chain = {place};
    for (const Place* call = place->inlined_at; call != nullptr && latest_[{call->file, call->line}] != call;
         call = call->inlined_at)
      chain.push_back(call);
    std::for_each(chain.rbegin(), chain.rend(), [&](const Place* each) { write(*each); });
  }

  void finish() {
    for (const auto& [path, number] : files_) fmt::format_to(out(), "\n.file {} \"{}\"", number, path);
    if (!callees_.empty()) text_ += "\n.section .debug_str\n{";
    for (const uint32_t callee : callees_) {
      fmt::format_to(out(), "\n$L__inlined{}:\n.b8 ", callee);
      for (const char each : up_to_nul(strings_.substr(std::min<size_t>(callee, strings_.size()))))
        fmt::format_to(out(), "{},", static_cast<unsigned char>(each));
      text_ += '0';
    }
    text_ += callees_.empty() ? "\n" : "\n}\n";
  }

 private:
  std::back_insert_iterator<std::string> out() { return std::back_inserter(text_); }
  size_t number_of(std::string_view file) { return files_.try_emplace(file, files_.size() + 1).first->second; }

  void write(const Place& place) {
    fmt::format_to(out(), "{}.loc {} {} 0", text_.ends_with('\n') ? "" : " ", number_of(place.file), place.line);
    latest_[{place.file, place.line}] = &place;
    if (place.inlined_at == nullptr) return;
    callees_.insert(place.callee);
    fmt::format_to(out(), ", function_name $L__inlined{}, inlined_at {} {} 0", place.callee,
                   number_of(place.inlined_at->file), place.inlined_at->line);
  }

  std::string& text_;
  std::string_view strings_;
  const Place* current_ = nullptr;
  std::map<std::pair<std::string_view, uint32_t>, const Place*> latest_;
  std::map<std::string_view, size_t> files_;
  std::set<uint32_t> callees_;
};

std::string with_source_lines(std::string_view text, const Layout& layout, std::span<const Sighting> sightings,
                              std::string_view strings) {
  std::string result;
  DirectiveWriter writer(result, strings);
  const auto first_from = [&](uint32_t line) {
    return std::ranges::lower_bound(sightings, line, {}, &Sighting::ptx_line);
  };
  const Place* previous = nullptr;
  size_t copied = 0;
  for (const Stretch& stretch : layout.stretches) {
    if (stretch.starts_function) writer.start_function(), previous = nullptr;
    if (stretch.last_line == 0) continue;
    const Place* const place =
        place_of(stretch, {first_from(stretch.first_line), first_from(stretch.last_line + 1)}, previous);
    result += text.substr(copied, stretch.slot - copied);
    copied = stretch.slot;
    writer.move_to(place);
    if (place != nullptr) previous = place;
  }
  result += text.substr(copied);
  // The old section has only labels left, and `ptxas -c` fails on a second one after that.
  if (const std::string_view old = layout.debug_section; !old.empty() && old.data() >= text.data() + copied) {
    const auto first = result.end() - (text.end() - old.begin());
    std::replace_if(first, first + std::ssize(old), [](char each) { return each != '\n'; }, ' ');
  }
  writer.finish();
  return result;
}

/// A linker joins the debug strings of its files, but leaves the line tables' offsets as they were. They are all empty
/// if they do not add up.
std::vector<std::string_view> strings_by_file(std::span<const elf::Section> sections, std::span<const Layout> layouts) {
  const auto section = std::ranges::find(sections, ".debug_str", &elf::Section::name);
  std::string_view rest = section != sections.end() ? section->data : "";
  if (layouts.size() == 1) return {rest};
  std::vector<std::string_view> strings;
  for (const Layout& layout : layouts) {
    strings.push_back(rest);
    for (size_t i = 0; i < layout.debug_strings; ++i) {
      if (rest.empty()) return std::vector<std::string_view>(layouts.size());
      rest = split_once(rest, '\0').second;
    }
  }
  return rest.empty() ? strings : std::vector<std::string_view>(layouts.size());
}

}  // namespace

void recover_source_lines(std::span<PtxCopy> copies, std::span<const elf::Section> sections) try {
  const SourceMap map(sections);
  const auto has_sightings = [&](const PtxCopy& copy) { return !map.sightings_in(copy.section).empty(); };
  if (std::ranges::none_of(copies, has_sightings)) return;
  std::vector<Layout> layouts;
  for (const PtxCopy& copy : copies) layouts.push_back(layout_of(copy.text));
  const std::vector<std::string_view> strings = strings_by_file(sections, layouts);
  for (size_t i = 0; i < copies.size(); ++i) {
    if (!has_sightings(copies[i]) || layouts[i].has_lines) continue;
    copies[i].text = with_source_lines(copies[i].text, layouts[i], map.sightings_in(copies[i].section), strings[i]);
  }
} catch (const BadInput&) {
  return;  // The code runs as well without them.
}

}  // namespace ptxrun::cubin
