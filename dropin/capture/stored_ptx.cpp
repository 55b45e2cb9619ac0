#include "dropin/capture/stored_ptx.h"

#include <fmt/format.h>

#include <cctype>

#include "launch/ptx_text.h"

namespace ptxrun::capture {
namespace {

bool is_in_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '$'; }

/// Names, numbers, directives with their dots, and single marks.
std::vector<std::string_view> tokens_of(std::string_view text) {
  std::vector<std::string_view> tokens;
  for_each_code_character(text, [&](size_t at) {
    if (static_cast<unsigned char>(text[at]) <= ' ') return;
    const bool continues = is_in_word(text[at]) && !tokens.empty() && tokens.back().end() == text.begin() + at &&
                           (is_in_word(text[at - 1]) || text[at - 1] == '.' || text[at - 1] == '%');
    if (continues) {
      tokens.back() = {tokens.back().data(), tokens.back().size() + 1};
    } else {
      tokens.push_back(text.substr(at, 1));
    }
  });
  return tokens;
}

/// A function's definition or prototype.
struct FunctionText {
  std::string_view name;
  std::span<const std::string_view> tokens;
};

/// `tokens` start at its linkage, or else at `.entry` or `.func`.
FunctionText function_at(std::span<const std::string_view> tokens) {
  FunctionText function;
  int depth = 0;
  bool is_in_pragma = false;
  for (size_t i = 0; function.tokens.empty(); ++i) {
    const std::string_view token = tokens[i];
    depth += token == "(" || token == "{" ? 1 : token == ")" || token == "}" ? -1 : 0;
    if (depth != 0) continue;
    if (function.name.empty() && token != ")" && !token.starts_with('.')) function.name = token;
    is_in_pragma |= token == ".pragma";
    if (token == "}" || (token == ";" && !std::exchange(is_in_pragma, false))) function.tokens = tokens.first(i + 1);
  }
  return function;
}

struct Outline {
  explicit Outline(std::string_view text) : tokens(tokens_of(text)) {
    for (auto rest = std::span(tokens); !rest.empty();) {
      const bool has_linkage = is_one_of(rest.front(), {".visible", ".weak", ".extern"});
      if (is_one_of(rest[has_linkage ? 1 : 0], {".entry", ".func"})) {
        rest = rest.subspan(functions.emplace_back(function_at(rest)).tokens.size());
      } else {
        outside.push_back(rest.front());
        rest = rest.subspan(1);
      }
    }
  }

  std::vector<std::string_view> tokens;
  std::vector<FunctionText> functions;
  std::vector<std::string_view> outside;  ///< The tokens of no function.
};

/// The functions that the kernel, or anything outside functions, does not lead to.
std::multimap<std::string_view, const FunctionText*> needless_functions(std::span<const Outline> outlines,
                                                                        std::string_view kernel) {
  std::multimap<std::string_view, const FunctionText*> needless;
  std::vector<std::span<const std::string_view>> unread = {{&kernel, 1}};
  for (const Outline& outline : outlines) {
    for (const FunctionText& function : outline.functions) needless.emplace(function.name, &function);
    unread.emplace_back(outline.outside);
  }
  while (!unread.empty()) {
    const auto tokens = unread.back();
    unread.pop_back();
    for (const std::string_view token : tokens) {
      const auto [first, last] = needless.equal_range(token);
      for (auto each = first; each != last; ++each) unread.push_back(each->second->tokens);
      needless.erase(first, last);
    }
  }
  return needless;
}

/// Replaces parts of a text, from its start to its end.
class Rewriter {
 public:
  explicit Rewriter(std::string_view text) : rest_(text) {}

  void replace(std::string_view part, std::string_view by) {
    done_.append(rest_.begin(), part.begin()).append(by);
    rest_ = {part.end(), rest_.end()};
  }
  std::string finish() && { return std::move(done_.append(rest_)); }

 private:
  std::string done_;
  std::string_view rest_;
};

}  // namespace

std::string StoredPtx::name_of(std::string_view name, const ir::Module& module, ir::Linkage linkage) {
  const auto& modules = program_.modules();
  const auto is_namesake = [&](const auto& each) {
    return each.name == name && (linkage == ir::Linkage::kInternal || each.linkage == ir::Linkage::kInternal);
  };
  // Of two that share a name, it is a static one that gives way.
  const auto rename_in = [&](const ir::Module& owner) {
    const auto number = std::ranges::find(modules, &owner, &std::unique_ptr<ir::Module>::get) - modules.begin();
    return new_names_[&owner][name] = fmt::format("{}$file{}", name, number);
  };
  for (const auto& other : modules) {
    if (other.get() == &module ||
        !(std::ranges::any_of(other->variables, is_namesake) || std::ranges::any_of(other->functions, is_namesake)))
      continue;
    if (linkage == ir::Linkage::kInternal) return rename_in(module);
    rename_in(*other);
  }
  return std::string(name);
}

std::vector<PtxFile> StoredPtx::whole_files() const {
  std::vector<PtxFile> files;
  for (const auto& module : program_.modules()) {
    Rewriter rewriter(module->source->text());
    if (const auto names = new_names_.find(module.get()); names != new_names_.end()) {
      for (const std::string_view token : tokens_of(module->source->text())) {
        if (const auto found = names->second.find(token); found != names->second.end())
          rewriter.replace(token, found->second);
      }
    }
    files.push_back({module->source->name(), std::move(rewriter).finish()});
  }
  return files;
}

std::vector<PtxFile> StoredPtx::files_for(std::string_view kernel) const {
  std::vector<PtxFile> files = whole_files();
  // It refers to labels in every function.
  if (std::ranges::any_of(files, [](const PtxFile& file) { return contains(file.text, ".debug_info"); })) return files;
  std::vector<Outline> outlines;
  outlines.reserve(files.size());
  for (const PtxFile& file : files) outlines.emplace_back(file.text);
  const auto needless = needless_functions(outlines, kernel);
  std::vector<PtxFile> trimmed;
  for (size_t i = 0; i < files.size(); ++i) {
    Rewriter rewriter(files[i].text);
    for (const auto& [name, tokens] : outlines[i].functions) {
      const std::string_view text(tokens.front().begin(), tokens.back().end());
      if (needless.contains(name))
        rewriter.replace(text, std::string(static_cast<size_t>(std::ranges::count(text, '\n')), '\n'));
    }
    trimmed.push_back({files[i].name, std::move(rewriter).finish()});
  }
  return trimmed;
}

}  // namespace ptxrun::capture
