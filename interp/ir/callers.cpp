#include "interp/ir/callers.h"

#include "interp/ir/source_frames.h"

namespace ptxrun::ir {
namespace {

struct DirectCall {
  const Function* caller;
  const Instruction* instruction;
};
using CallsByCallee = std::multimap<std::string_view, DirectCall>;

CallsByCallee calls_reached_from(const Function& kernel) {
  CallsByCallee calls;
  for (std::vector pending = {&kernel}; !pending.empty();) {
    const Function* const function = pending.back();
    pending.pop_back();
    for (const Instruction& instruction : function->body) {
      const Function* const callee = instruction.is_call() ? instruction.callee() : nullptr;
      if (callee == nullptr) continue;
      if (!calls.contains(callee->name)) pending.push_back(callee);
      calls.insert({callee->name, {function, &instruction}});
    }
  }
  return calls;
}

bool has_own_frame(std::span<const SourceFrame> frames) {
  return !std::ranges::all_of(frames, is_in_toolkit, &SourceFrame::file);
}

/// The nearest calls in the user's own source from which the function is reached, one for each line.
std::map<std::string, DirectCall> own_calls_to(const Function& function, const CallsByCallee& calls) {
  std::map<std::string, DirectCall> found;
  std::set<std::string_view> seen = {function.name};
  for (std::vector pending = {function.name}; !pending.empty();) {
    const auto [first, last] = calls.equal_range(pending.back());
    pending.pop_back();
    for (auto each = first; each != last; ++each) {
      const DirectCall& call = each->second;
      const std::vector<SourceFrame> frames = source_frames_of(*call.caller, *call.instruction);
      if (has_own_frame(frames)) {
        found.emplace(own_frame_among(frames)->place(), call);
      } else if (seen.insert(call.caller->name).second) {
        pending.push_back(call.caller->name);
      }
    }
  }
  return found;
}

bool is_toolkit_function(const Function& function) {
  return function.body.empty() || !has_own_frame(nearest_source_frames(function, function.body.front()));
}

}  // namespace

Callers callers_of(const Function& function, const Function& kernel) {
  constexpr size_t kMostPossible = 4;
  Callers callers;
  if (&function == &kernel) return callers;
  const CallsByCallee calls = calls_reached_from(kernel);
  for (const Function* callee = &function; callee != &kernel && calls.contains(callee->name);) {
    DirectCall call = calls.find(callee->name)->second;
    if (calls.count(callee->name) > 1) {
      if (has_own_frame(callers.certain) || !is_toolkit_function(function)) break;
      const std::map<std::string, DirectCall> own = own_calls_to(*callee, calls);
      if (own.size() != 1) {
        for (auto each = own.begin(); each != own.end() && callers.possible.size() < kMostPossible; ++each)
          callers.possible.push_back(
              *own_frame_among(source_frames_of(*each->second.caller, *each->second.instruction)));
        break;
      }
      call = own.begin()->second;
    }
    std::ranges::move(source_frames_of(*call.caller, *call.instruction), std::back_inserter(callers.certain));
    callee = call.caller;
  }
  return callers;
}

}  // namespace ptxrun::ir
