// For LD_AUDIT: adds -lineinfo to what a program asks of NVRTC and nvJitLink, so that their cubins keep the PTX. PTX
// that it gives to nvJitLink keeps its source lines and variables too.
#include <alloca.h>
#include <link.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <span>
#include <string_view>

#include "support/kept_lines.h"

namespace {

/// nvrtcCompileProgram and nvJitLinkCreate both have this signature.
using Compile = int(void* handle, int count, const char* const* options);

bool takes_options(std::string_view symbol) {
  return symbol == "nvrtcCompileProgram" || symbol == "nvJitLinkCreate" || symbol.starts_with("__nvJitLinkCreate_");
}

using AddData = int(void* handle, int type, const void* data, size_t size, const char* name);

bool takes_data(std::string_view symbol) {
  return symbol == "nvJitLinkAddData" || symbol.starts_with("__nvJitLinkAddData_");
}

bool keeps_ptx(const char* option) {
  constexpr std::array<std::string_view, 5> kThose = {"-lineinfo", "--generate-line-info", "-G", "--device-debug",
                                                      "-g"};
  return option != nullptr && std::ranges::count(kThose, option) != 0;
}

/// A program may load several versions of each library.
constexpr size_t kMaxFunctions = 32;
std::array<std::atomic<uintptr_t>, kMaxFunctions> originals;

template <size_t kIndex>
int with_line_info(void* handle, int count, const char* const* options) {
  auto* const original = std::bit_cast<Compile*>(originals[kIndex].load());
  if (count < 0 || (count > 0 && options == nullptr)) return original(handle, count, options);
  const std::span given(options, static_cast<size_t>(count));
  if (std::ranges::any_of(given, keeps_ptx)) return original(handle, count, options);
  // On the stack, because an auditor has a C library of its own, which knows nothing of the program's threads.
  auto* const all = static_cast<const char**>(alloca(given.size_bytes() + sizeof(char*)));
  *std::ranges::copy(given, all).out = "-lineinfo";
  return original(handle, count + 1, all);
}

template <size_t kIndex>
int with_lines_kept(void* handle, int type, const void* data, size_t size, const char* name) {
  constexpr int kPtxInput = 2;
  auto* const original = std::bit_cast<AddData*>(originals[kIndex].load());
  if (type != kPtxInput || data == nullptr) return original(handle, type, data, size, name);
  const std::string_view ptx(static_cast<const char*>(data), size);
  // The copy is never freed, since with -lto nvJitLink reads it only later.
  void* const pages = ptx.find(".file") != ptx.npos
                          ? mmap(nullptr, 2 * size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                          : MAP_FAILED;
  if (pages == MAP_FAILED) return original(handle, type, data, size, name);
  size_t written = 0;
  ptxrun::mark_lines_to_keep(ptx, [&](std::string_view part) {
    std::ranges::copy(part, static_cast<char*>(pages) + written);
    written += part.size();
  });
  return original(handle, type, pages, written, name);
}

constexpr auto kWrappers = []<size_t... kIndices>(std::index_sequence<kIndices...>) {
  return std::array{std::pair(&with_line_info<kIndices>, &with_lines_kept<kIndices>)...};
}(std::make_index_sequence<kMaxFunctions>());

}  // namespace

#pragma GCC visibility push(default)

extern "C" unsigned la_version(unsigned /*loaders*/) { return 1; }

extern "C" unsigned la_objopen(link_map* library, Lmid_t /*scope*/, uintptr_t* /*cookie*/) {
  const std::string_view path = library->l_name;
  const bool is_compiler = path.find("libnvrtc") != path.npos || path.find("libnvJitLink") != path.npos;
  return is_compiler ? LA_FLG_BINDTO : LA_FLG_BINDFROM;
}

extern "C" uintptr_t la_symbind64(Elf64_Sym* symbol, unsigned /*index*/, uintptr_t* /*user*/, uintptr_t* /*definer*/,
                                  unsigned* /*flags*/, const char* name) {
  if (!takes_options(name) && !takes_data(name)) return symbol->st_value;
  for (size_t i = 0; i < kMaxFunctions; ++i) {
    uintptr_t held = 0;
    if (originals[i].compare_exchange_strong(held, symbol->st_value) || held == symbol->st_value)
      return takes_data(name) ? std::bit_cast<uintptr_t>(kWrappers[i].second)
                              : std::bit_cast<uintptr_t>(kWrappers[i].first);
  }
  return symbol->st_value;
}

#pragma GCC visibility pop
