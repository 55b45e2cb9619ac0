#include "interp/ir/scopes.h"

#include <fmt/format.h>

#include <algorithm>

#include "support/text.h"

namespace ptxrun::ir {
namespace {

struct Numbered {
  std::string_view prefix;
  std::optional<uint64_t> number;
};

Numbered split_number(std::string_view name) {
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  return {name.substr(0, digits), parse_number<uint64_t>(name.substr(digits))};
}

[[noreturn]] void duplicate(std::string_view name) {
  throw SourceError{name, fmt::format("'{}' is already declared in this scope", name),
                    "rename it, or put the declaration and its uses in braces"};
}

}  // namespace

const Symbol* Scopes::Scope::find(std::string_view name) {
  if (const auto found = symbols.find(name); found != symbols.end()) return &found->second;
  const auto [prefix, number] = split_number(name);
  const auto range = ranges.find(prefix);
  if (!number || range == ranges.end() || *number >= range->second.count) return nullptr;
  const auto [member, is_new] = range->second.members.try_emplace(*number);
  if (is_new) member->second = range->second.make(std::string(name));
  return &member->second;
}

void Scopes::close() {
  for (const auto& [name, symbol] : scopes_.back().symbols) closed_.push_back(name);
  for (const auto& [prefix, range] : scopes_.back().ranges) closed_.push_back(prefix);
  scopes_.pop_back();
  if (scopes_.size() == 1) closed_.clear();
}

void Scopes::declare(std::string_view name, Symbol symbol) {
  if (scopes_.back().find(name) != nullptr) duplicate(name);
  scopes_.back().symbols.emplace(name, std::move(symbol));
  if (const auto [prefix, number] = split_number(name); number) {
    uint64_t& least = scopes_.back().least_numbers.try_emplace(prefix, *number).first->second;
    least = std::min(least, *number);
  }
}

void Scopes::declare_range(std::string_view prefix, uint64_t count, Make make) {
  const auto least = scopes_.back().least_numbers.find(prefix);
  if (least != scopes_.back().least_numbers.end() && least->second < count) duplicate(prefix);
  if (!scopes_.back().ranges.emplace(prefix, Range{count, std::move(make), {}}).second) duplicate(prefix);
}

const Symbol* Scopes::find(std::string_view name) {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    if (const Symbol* symbol = scope->find(name)) return symbol;
  }
  return nullptr;
}

SourceError Scopes::undeclared(std::string_view name) const {
  SourceError error{name, fmt::format("'{}' is not declared", name),
                    fmt::format("declare a register before its first use, as in '.reg .b32 {};'", name)};
  const auto [prefix, number] = split_number(name);
  if (name.starts_with('%') && !number) error.cause = ErrorCause::kUnknownWord;  // It may be a new special register.
  if (prefix == "%") {
    error.hint = fmt::format(
        "{} is an inline asm placeholder, which only the C++ compiler fills in: put a declared register in its place",
        name);
    return error;
  }
  std::vector<std::string_view> names;
  for (const Scope& scope : scopes_) {
    if (const auto range = scope.ranges.find(prefix); number && range != scope.ranges.end()) {
      error.hint =
          fmt::format("{0}<{1}> stops short of {2}: declare {0}<{3}>", prefix, range->second.count, name, *number + 1);
      return error;
    }
    for (const auto& [known, symbol] : scope.symbols) names.push_back(known);
  }
  const auto is_this = [name, stem = prefix](std::string_view other) { return other == name || other == stem; };
  if (std::ranges::any_of(refused_, is_this)) return {name, error.message, "its declaration has an error"};
  if (std::ranges::any_of(closed_, is_this))
    return {name, error.message, "it was declared inside braces that have closed"};
  std::ranges::sort(names);
  if (const std::string_view guess = closest_spelling(name, names); !guess.empty() && name.size() > 2) {
    error.hint = fmt::format("did you mean '{}'? Otherwise {}", guess, error.hint);
  }
  return error;
}

}  // namespace ptxrun::ir
