// One function, compiled for each kind of vector unit that a host may have.
#pragma once

#include <cstdint>

namespace ptxrun::numerics {

/// How the host computes. Every level gives the same bits.
enum class HostLevel : uint8_t {
  kReference,  ///< One thread at a time with no shortcut, and floats in integer arithmetic.
  kPortable,   ///< Whatever vectors the compiler's default target has: SSE2 or NEON.
  kAvx2,
  kAvx512,
};

inline HostLevel best_host_level() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq"))
    return HostLevel::kAvx512;
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return HostLevel::kAvx2;
#endif
  return HostLevel::kPortable;
}

namespace detail {

template <auto Function, class Signature = decltype(Function)>
struct Versions;

template <auto Function, class... Arguments>
struct Versions<Function, void (*)(Arguments...)> {
  [[gnu::flatten]] static void portable(Arguments... arguments) { Function(arguments...); }
#ifdef __x86_64__
  [[gnu::flatten, gnu::target("avx2,fma,bmi,bmi2,popcnt")]] static void avx2(Arguments... arguments) {
    Function(arguments...);
  }
  [[gnu::flatten, gnu::target("avx512f,avx512vl,avx512bw,avx512dq,fma,bmi,bmi2,popcnt")]] static void avx512(
      Arguments... arguments) {
    Function(arguments...);
  }
#endif
};

}  // namespace detail

/// `Function`, with all that it calls inlined and vectorized for `level`.
template <auto Function>
auto compiled_for([[maybe_unused]] HostLevel level) {
  using Versions = detail::Versions<Function>;
#ifdef __x86_64__
  if (level == HostLevel::kAvx512) return Versions::avx512;
  if (level == HostLevel::kAvx2) return Versions::avx2;
#endif
  return Versions::portable;
}

}  // namespace ptxrun::numerics
