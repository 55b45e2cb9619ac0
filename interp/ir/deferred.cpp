#include "interp/ir/deferred.h"

#include <algorithm>

namespace ptxrun::ir {
namespace {

using syntax::Outline;

constexpr auto kStart = [](std::string_view part) { return part.data(); };

/// The functions that decide the layout of memory, the addresses of functions or the calling convention.
std::vector<std::string_view> functions_needed_at_once(const Outline& outline) {
  std::vector<std::string_view> names = outline.named_outside;
  for (const Outline::Function& function : outline.functions) {
    // The members of a range such as `%r<100>` are created when a function first uses them.
    if (outline.has_ranges_outside || function.has_static_variables || function.has_several_results ||
        !function.takes_addresses.empty())
      names.push_back(function.name);
    names.insert(names.end(), function.takes_addresses.begin(), function.takes_addresses.end());
  }
  return names;
}

std::vector<std::string_view> parts_between(std::vector<std::string_view> gaps, std::string_view text) {
  std::ranges::sort(gaps, {}, kStart);
  std::vector<std::string_view> parts;
  for (const std::string_view gap : gaps) {
    parts.emplace_back(text.begin(), gap.begin());
    text = {gap.end(), text.end()};
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string_view> names_in_several(std::span<const Outline> outlines) {
  std::unordered_map<std::string_view, const Outline*> homes;
  std::vector<std::string_view> names;
  for (const Outline& outline : outlines) {
    for (const Outline::Function& function : outline.functions) {
      if (homes.emplace(function.name, &outline).first->second != &outline) names.push_back(function.name);
    }
  }
  return names;
}

}  // namespace

DeferredFunctions::DeferredFunctions(Module& module, Outline outline, std::span<const std::string_view> shared,
                                     Diagnostics& diagnostics)
    : module_(module), outline_(std::move(outline)), reader_(module) {
  for (const Outline::Function& function : outline_.functions) unread_.emplace(function.name, &function);
  take(functions_needed_at_once(outline_));
  take({shared.begin(), shared.end()});
  std::vector<std::string_view> gaps = outline_.sections;
  for (const auto& [name, function] : unread_) gaps.push_back(function->text);
  reader_.read(parts_between(std::move(gaps), module.source->text()), diagnostics);
}

std::vector<std::string_view> DeferredFunctions::take(std::vector<std::string_view> names) {
  std::vector<std::string_view> texts;
  while (!names.empty()) {
    const auto [first, last] = unread_.equal_range(names.back());
    names.pop_back();
    for (auto each = first; each != last; ++each) {
      texts.push_back(each->second->text);
      names.insert(names.end(), each->second->calls.begin(), each->second->calls.end());
    }
    unread_.erase(first, last);
  }
  std::ranges::sort(texts, {}, kStart);
  return texts;
}

bool DeferredFunctions::read(std::optional<std::string_view> name) {
  std::vector<std::string_view> names;
  if (name) {
    names.push_back(*name);
  } else {
    for (const auto& each : unread_) names.push_back(each.first);
  }
  const std::vector<std::string_view> texts = take(std::move(names));
  if (!texts.empty()) reader_.read(texts, errors);
  return !texts.empty();
}

std::unique_ptr<Program> link_deferring(std::vector<std::unique_ptr<Source>> sources) {
  std::vector<Outline> outlines;
  outlines.reserve(sources.size());
  for (const auto& source : sources) outlines.emplace_back(source->text());
  const std::vector<std::string_view> shared = names_in_several(outlines);
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<Module>> modules;
  std::vector<std::shared_ptr<DeferredFunctions>> deferred;
  for (size_t i = 0; i < sources.size(); ++i) {
    Module& module = *modules.emplace_back(std::make_unique<Module>());
    module.source = std::move(sources[i]);
    deferred.push_back(std::make_shared<DeferredFunctions>(module, std::move(outlines[i]), shared, diagnostics));
  }
  return diagnostics.empty() ? Program::link(std::move(modules), diagnostics, std::move(deferred)) : nullptr;
}

}  // namespace ptxrun::ir
