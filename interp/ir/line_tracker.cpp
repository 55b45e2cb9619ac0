#include "interp/ir/line_tracker.h"

#include "support/text.h"

namespace ptxrun::ir {

/// `inlined_at` names the latest `.loc` with that position.
void LineTracker::add(const syntax::Location& location) {
  if (is_in_inline_assembly(location.directive.begin())) return;
  source_line_ = location.place;
  if (location.inlined_at) {
    inlined_at_ =
        keep({*location.inlined_at, callers_[*location.inlined_at], location.name_label, location.name_offset});
  } else {
    const std::string_view rest(location.directive.begin(), module_.source->text().end());
    // The length is capped because a whole module may be on one line.
    inlined_at_ = calls_in_comment(split_once(rest.substr(0, 4096), '\n').first);
  }
  callers_[location.place] = inlined_at_;
}

/// LLVM 22 gives each line of an `asm` statement a `.loc` one source line further down, as if the source had that text.
/// Triton's loads and stores are such statements.
bool LineTracker::is_in_inline_assembly(const char* directive) {
  const std::string_view passed(last_directive_ != nullptr ? last_directive_ : directive, directive);
  last_directive_ = directive;
  if (const size_t at = passed.rfind(" inline asm"); at != passed.npos)
    is_in_assembly_ = passed.substr(0, at).ends_with("// begin");
  return is_in_assembly_;
}

/// Triton 3.6 writes no `inlined_at`, but only a comment: `// c.py:5:1 @[ b.py:3:8 @[ a.py:9:2 ] ]`.
const InlinedCall* LineTracker::calls_in_comment(std::string_view line) {
  constexpr std::string_view kCall = " @[ ";
  std::string_view comment = line.substr(std::min(line.find("//"), line.size()));
  comment = comment.substr(0, comment.find_last_not_of(" ]\r") + 1);
  const InlinedCall* call = nullptr;
  for (size_t at = comment.rfind(kCall); at != comment.npos; at = comment.rfind(kCall)) {
    if (const auto place = place_named(comment.substr(at + kCall.size()))) call = keep({*place, call});
    comment = comment.substr(0, at);
  }
  return call;
}

/// From "FILE:LINE:COLUMN" or "FILE:LINE", where the file may lack its folders.
std::optional<syntax::SourceLine> LineTracker::place_named(std::string_view text) const {
  const auto take_number = [&text]() -> std::optional<uint32_t> {
    const size_t colon = text.rfind(':');
    const auto number = colon != text.npos ? parse_number<uint32_t>(text.substr(colon + 1)) : std::nullopt;
    if (number) text = text.substr(0, colon);
    return number;
  };
  const std::optional<uint32_t> last = take_number();
  const std::optional<uint32_t> first = take_number();
  if (!last) return std::nullopt;
  if (text.starts_with("./")) text.remove_prefix(2);
  for (const auto& [number, path] : module_.source_files) {
    if (path.ends_with(text) && (path.size() == text.size() || path[path.size() - text.size() - 1] == '/'))
      return syntax::SourceLine{number, first.value_or(*last), first ? *last : 0};
  }
  return std::nullopt;
}

}  // namespace ptxrun::ir
