#include "interp/ir/source_frames.h"

#include "grammar/lexer.h"
#include "interp/dwarf/declarations.h"
#include "interp/ir/source_declarations.h"
#include "support/text.h"

namespace ptxrun::ir {
namespace {

constexpr std::string_view kStringSection = ".debug_str";

/// A large module's sections are never parsed, so this looks for them in the text.
void read_debug_strings(std::string_view text, DebugStrings& strings) {
  strings.labels[kStringSection] = 0;
  for (size_t at = text.find(".section"); at != text.npos; at = text.find(".section", at + 1)) {
    syntax::Lexer lexer(text.substr(at));
    lexer.next_token();
    if (lexer.next_token().text != kStringSection) continue;
    for (auto token = lexer.next_token(); token.kind != syntax::Token::Kind::kEnd && token.text != "}";
         token = lexer.next_token()) {
      const bool is_hex = token.text.starts_with("0x");
      if (token.kind == syntax::Token::Kind::kName) {
        strings.labels[token.text] = strings.bytes.size();
      } else if (const auto byte = parse_number<uint8_t>(token.text.substr(is_hex ? 2 : 0), is_hex ? 16 : 10)) {
        strings.bytes += static_cast<char>(*byte);
      }
    }
  }
}

std::string callee_of(const InlinedCall& call, const Module& module) {
  if (call.name_label.empty()) return "";
  DebugStrings& strings = *module.debug_strings;
  std::call_once(strings.is_read, read_debug_strings, module.source->text(), strings);
  const auto label = strings.labels.find(call.name_label);
  if (label == strings.labels.end() || label->second + call.name_offset >= strings.bytes.size()) return "";
  return &strings.bytes[label->second + call.name_offset];
}

/// Triton names no inlined function, but each is the nearest `def` above its line.
std::string python_function_at(const std::string& file, uint32_t line) {
  const std::vector<std::string>& lines = source_lines(file);
  for (size_t i = line <= lines.size() ? line : 0; i-- > 0;) {
    const auto [keyword, rest] = split_once(trim(lines[i]), ' ');
    if (keyword == "def") return std::string(trim(split_once(rest, '(').first));
  }
  return "";
}

/// With `nvcc -G` and `clang -g`, only the DWARF says what was inlined.
std::vector<const dwarf::Scope*> scopes_beyond_loc(const Module& module, const Instruction& instruction) {
  if (instruction.inlined_at != nullptr || instruction.source_line.line == 0) return {};
  const dwarf::Declarations* const declarations = declarations_of(module);
  return declarations != nullptr ? declarations->scopes_at(instruction.text) : std::vector<const dwarf::Scope*>();
}

}  // namespace

std::vector<SourceFrame> source_frames_of(const Function& function, const Instruction& instruction) {
  const Module& module = *function.module;
  std::vector<SourceFrame> frames;
  syntax::SourceLine place = instruction.source_line;
  const auto add_frame = [&](std::string name, bool is_inlined) {
    const auto file = module.source_files.find(place.file);
    if (place.line == 0 || file == module.source_files.end()) return;
    SourceFrame& frame = frames.emplace_back(
        SourceFrame{std::move(name), std::string(file->second), place.line, place.column, is_inlined});
    if (frame.function.empty() && frame.file.ends_with(".py"))
      frame.function = python_function_at(frame.file, frame.line);
  };
  for (const InlinedCall* call = instruction.inlined_at; call != nullptr; call = call->inlined_at) {
    add_frame(callee_of(*call, module), true);
    place = call->source_line;
  }
  for (const dwarf::Scope* scope : scopes_beyond_loc(module, instruction)) {
    if (scope->kind != dwarf::Scope::Kind::kInlinedCall) continue;
    add_frame(scope->symbol, true);
    place = scope->call;
  }
  add_frame(std::string(function.name), false);
  return frames;
}

std::vector<SourceFrame> nearest_source_frames(const Function& function, const Instruction& instruction) {
  std::vector<SourceFrame> frames = source_frames_of(function, instruction);
  if (!frames.empty() || function.module->source_files.empty()) return frames;
  const auto has_line = [](const Instruction& each) { return each.source_line.line != 0; };
  const auto here = function.body.begin() + (&instruction - function.body.data());
  const auto before = std::find_if(std::reverse_iterator(here), function.body.rend(), has_line);
  const auto nearest =
      before != function.body.rend() ? before.base() - 1 : std::find_if(here, function.body.end(), has_line);
  if (nearest != function.body.end()) frames = source_frames_of(function, *nearest);
  for (SourceFrame& frame : frames) frame.is_approximate = true;
  return frames;
}

}  // namespace ptxrun::ir
