#include "dropin/capture/stored_ptx.h"

#include <fmt/format.h>

#include "grammar/lexer.h"
#include "grammar/outline.h"

namespace ptxrun::capture {
namespace {

using syntax::Outline;

/// The functions that the kernel, or anything outside functions, does not lead to.
std::multimap<std::string_view, const Outline::Function*> unneeded_functions(std::span<const Outline> outlines,
                                                                             std::string_view kernel) {
  std::multimap<std::string_view, const Outline::Function*> unneeded;
  std::vector<std::string_view> needed = {kernel};
  const auto need = [&](std::span<const std::string_view> names) {
    needed.insert(needed.end(), names.begin(), names.end());
  };
  for (const Outline& outline : outlines) {
    for (const Outline::Function& function : outline.functions) unneeded.emplace(function.name, &function);
    need(outline.named_outside);
  }
  while (!needed.empty()) {
    const auto [first, last] = unneeded.equal_range(needed.back());
    needed.pop_back();
    for (auto each = first; each != last; ++each) {
      need(each->second->calls);
      need(each->second->takes_addresses);
    }
    unneeded.erase(first, last);
  }
  return unneeded;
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
  const auto clashes = [&](const auto& each) {
    return each.name == name && (linkage == ir::Linkage::kInternal || each.linkage == ir::Linkage::kInternal);
  };
  // Of two that share a name, a static one is renamed.
  const auto rename_in = [&](const ir::Module& owner) {
    const auto number = std::ranges::find(modules, &owner, &std::unique_ptr<ir::Module>::get) - modules.begin();
    return new_names_[&owner][name] = fmt::format("{}$file{}", name, number);
  };
  for (const auto& other : modules) {
    if (other.get() == &module ||
        !(std::ranges::any_of(other->variables, clashes) || std::ranges::any_of(other->functions, clashes)))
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
      syntax::Lexer lexer(module->source->text());
      // Whole tokens are compared, so that a variable called `min` leaves `min.u32` alone.
      for (auto token = lexer.next_token().text; !token.empty(); token = lexer.next_token().text) {
        if (const auto found = names->second.find(token); found != names->second.end())
          rewriter.replace(token, found->second);
      }
    }
    files.push_back({module->source->name(), std::move(rewriter).finish()});
  }
  return files;
}

void drop_unneeded_functions(std::vector<PtxFile>& files, std::string_view kernel) {
  // Debug information refers to labels in every function.
  if (std::ranges::any_of(files, [](const PtxFile& file) { return contains(file.text, ".debug_info"); })) return;
  std::vector<Outline> outlines;
  outlines.reserve(files.size());
  for (const PtxFile& file : files) outlines.emplace_back(file.text);
  const auto unneeded = unneeded_functions(outlines, kernel);
  std::vector<PtxFile> trimmed;
  for (size_t i = 0; i < files.size(); ++i) {
    Rewriter rewriter(files[i].text);
    for (const Outline::Function& function : outlines[i].functions) {
      if (unneeded.contains(function.name))
        rewriter.replace(function.text,
                         std::string(static_cast<size_t>(std::ranges::count(function.text, '\n')), '\n'));
    }
    trimmed.push_back({files[i].name, std::move(rewriter).finish()});
  }
  files = std::move(trimmed);
}

}  // namespace ptxrun::capture
