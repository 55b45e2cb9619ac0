// Makes a typed Handler of a function that takes an op, a step, and perhaps the op's parameters by value.
#pragma once

#include "interp/machine/observer.h"
#include "interp/machine/thread_fault.h"

namespace ptxrun::ops {

using machine::Direction;
using machine::Handler;
using machine::illegal_instruction;
using machine::kAllLanes;
using machine::kWarpSize;
using machine::Lanes;
using machine::NoParameters;
using machine::Op;
using machine::SetBits;
using machine::Step;
using machine::ThreadFault;
using machine::ThreadSet;
using machine::WarpCells;

NoParameters parameters_taken_by(void (*function)(const Op&, const Step&));
template <class Parameters>
Parameters parameters_taken_by(void (*function)(const Op&, const Step&, Parameters));

template <auto Function>
using ParametersOf = decltype(parameters_taken_by(Function));

template <auto Function>
void execute(const Op& op, const Step& step) {
  if constexpr (std::is_same_v<ParametersOf<Function>, NoParameters>) {
    Function(op, step);
  } else {
    Function(op, step, op.get<ParametersOf<Function>>());
  }
}

template <auto Function>
constexpr const char* signature_of() {
  return __PRETTY_FUNCTION__;
}

template <auto Function>
constexpr Handler<ParametersOf<Function>> kHandler{execute<Function>, signature_of<Function>()};

}  // namespace ptxrun::ops
