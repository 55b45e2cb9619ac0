// The hooks are written into each library's global offset table, so that a run with no guards has none. Those of this
// library are left alone, and lead on to the real functions. A hook has nothing to destroy, since its thread may be
// cancelled in the call.
#include "dropin/driver/order/libc_hooks.h"

#include <fcntl.h>
#include <link.h>
#include <sys/socket.h>
#include <sys/uio.h>
#include <unistd.h>

#include <cstdio>
#include <set>
#include <span>

#include "dropin/driver/handles.h"
#include "dropin/driver/order/faults.h"

// What read, pread and fread become under _FORTIFY_SOURCE.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" ssize_t __read_chk(int, void*, size_t, size_t);
extern "C" ssize_t __pread_chk(int, void*, size_t, off_t, size_t);
extern "C" size_t __fread_chk(void*, size_t, size_t, size_t, FILE*);
// NOLINTEND(bugprone-reserved-identifier)

namespace ptxrun::dropin {
namespace {

/// For calls that start with a descriptor, a buffer and its size. The system writes a buffer that is not const.
template <auto Call, class Buffer, class... Rest>
ssize_t hook_buffer(int file, Buffer* buffer, size_t size, Rest... rest) {
  admit_system_call(buffer, size, !std::is_const_v<Buffer>);
  return Call(file, buffer, size, rest...);
}

template <auto Call, bool kWrites, class... Rest>
ssize_t hook_vector(int file, const iovec* parts, int count, Rest... rest) {
  for (int i = 0; parts != nullptr && i < count; ++i) admit_system_call(parts[i].iov_base, parts[i].iov_len, kWrites);
  return Call(file, parts, count, rest...);
}

template <auto Call, class Buffer>
size_t hook_stdio(Buffer* buffer, size_t size, size_t count, FILE* file) {
  admit_system_call(buffer, size * count, !std::is_const_v<Buffer>);
  return Call(buffer, size, count, file);
}

size_t hook_checked_fread(void* buffer, size_t room, size_t size, size_t count, FILE* file) {
  admit_system_call(buffer, size * count, true);
  return __fread_chk(buffer, room, size, count, file);
}

int hook_sigaction(int signal, const struct sigaction* action, struct sigaction* old) {
  return signal == SIGSEGV ? replace_fault_action(action, old) : sigaction(signal, action, old);
}

sighandler_t hook_signal(int signal, sighandler_t handler) {
  if (signal != SIGSEGV) return std::signal(signal, handler);
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  struct sigaction old{};
  return replace_fault_action(&action, &old) == 0 ? old.sa_handler : SIG_ERR;
}

/// A fault in a thread that has blocked SIGSEGV ends the process.
template <auto Call>
int hook_mask(int how, const sigset_t* signals, sigset_t* old) {
  if (signals == nullptr || how == SIG_UNBLOCK) return Call(how, signals, old);
  sigset_t others = *signals;
  sigdelset(&others, SIGSEGV);
  return Call(how, &others, old);
}

using LibcHooks = std::map<std::string_view, uintptr_t>;

LibcHooks all_hooks() {
  const auto at = [](auto* function) { return std::bit_cast<uintptr_t>(function); };
  LibcHooks hooks = {
      {"read", at(&hook_buffer<read, void>)},
      {"__read_chk", at(&hook_buffer<__read_chk, void, size_t>)},
      {"pread", at(&hook_buffer<pread, void, off_t>)},
      {"__pread_chk", at(&hook_buffer<__pread_chk, void, off_t, size_t>)},
      {"recv", at(&hook_buffer<recv, void, int>)},
      {"recvfrom", at(&hook_buffer<recvfrom, void, int, sockaddr*, socklen_t*>)},
      {"write", at(&hook_buffer<write, const void>)},
      {"pwrite", at(&hook_buffer<pwrite, const void, off_t>)},
      {"send", at(&hook_buffer<send, const void, int>)},
      {"sendto", at(&hook_buffer<sendto, const void, int, const sockaddr*, socklen_t>)},
      {"readv", at(&hook_vector<readv, true>)},
      {"preadv", at(&hook_vector<preadv, true, off_t>)},
      {"writev", at(&hook_vector<writev, false>)},
      {"pwritev", at(&hook_vector<pwritev, false, off_t>)},
      {"fread", at(&hook_stdio<fread, void>)},
      {"__fread_chk", at(&hook_checked_fread)},
      {"fwrite", at(&hook_stdio<fwrite, const void>)},
      {"sigaction", at(&hook_sigaction)},
      {"signal", at(&hook_signal)},
      {"sigprocmask", at(&hook_mask<sigprocmask>)},
      {"pthread_sigmask", at(&hook_mask<pthread_sigmask>)},
  };
  for (const auto& [alias, name] : {std::pair("pread64", "pread"),
                                    {"__pread64_chk", "__pread_chk"},
                                    {"pwrite64", "pwrite"},
                                    {"preadv64", "preadv"},
                                    {"pwritev64", "pwritev"}})
    hooks[alias] = hooks.at(name);
  return hooks;
}

struct HookedLibraries {
  LibcHooks hooks = all_hooks();
  std::set<const void*> done;  ///< By their program headers.
  uint64_t loads = 0;
  uint64_t unloads = 0;
  bool has_failed = false;
};

bool is_inside(const dl_phdr_info& library, uintptr_t address) {
  return std::ranges::any_of(std::span(library.dlpi_phdr, library.dlpi_phnum), [&](const Elf64_Phdr& segment) {
    return segment.p_type == PT_LOAD && address - library.dlpi_addr - segment.p_vaddr < segment.p_memsz;
  });
}

/// Zero if the library's dynamic section has no such entry.
uint64_t dynamic_value(const dl_phdr_info& library, Elf64_Sxword tag) {
  for (const Elf64_Phdr& segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (auto* entry = std::bit_cast<const Elf64_Dyn*>(library.dlpi_addr + segment.p_vaddr); entry->d_tag != DT_NULL;
         ++entry) {
      if (entry->d_tag == tag) return entry->d_un.d_val;
    }
  }
  return 0;
}

/// The loader turns these offsets into addresses only where the section is writable.
template <class T>
const T* dynamic_table(const dl_phdr_info& library, Elf64_Sxword tag) {
  const uint64_t value = dynamic_value(library, tag);
  return std::bit_cast<const T*>(is_inside(library, value) ? value : library.dlpi_addr + value);
}

bool is_import_slot(const Elf64_Rela& relocation) {
  const uint64_t type = ELF64_R_TYPE(relocation.r_info);
  return type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_AARCH64_JUMP_SLOT ||
         type == R_AARCH64_GLOB_DAT;
}

/// Returns false if another thread is still loading the library. The tables are often read-only, which `memory`
/// ignores.
bool hook_library(const dl_phdr_info& library, int memory) {
  HookedLibraries& all = the<HookedLibraries>();
  const auto* const symbols = dynamic_table<Elf64_Sym>(library, DT_SYMTAB);
  const char* const names = dynamic_table<char>(library, DT_STRTAB);
  bool is_loaded = true;
  for (const auto& [table, bytes] : {std::pair(DT_JMPREL, DT_PLTRELSZ), {DT_RELA, DT_RELASZ}}) {
    const std::span relocations(dynamic_table<Elf64_Rela>(library, table),
                                dynamic_value(library, bytes) / sizeof(Elf64_Rela));
    for (const Elf64_Rela& relocation : relocations) {
      if (!is_import_slot(relocation)) continue;
      const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
      const auto hook = symbol.st_shndx == SHN_UNDEF ? all.hooks.find(names + symbol.st_name) : all.hooks.end();
      if (hook == all.hooks.end()) continue;
      const uintptr_t slot = library.dlpi_addr + relocation.r_offset;
      const uintptr_t target = *std::bit_cast<const uintptr_t*>(slot);
      if (target == 0 || (library.dlpi_addr != 0 && is_inside(library, library.dlpi_addr + target))) {
        is_loaded = false;
      } else {
        all.has_failed |= pwrite(memory, &hook->second, sizeof hook->second, static_cast<off_t>(slot)) < 0;
      }
    }
  }
  return is_loaded;
}

}  // namespace

bool hook_libc_calls() {
  int memory = -1;
  const auto visit = [](dl_phdr_info* library, size_t /*size*/, void* argument) {
    HookedLibraries& all = the<HookedLibraries>();
    int& file = *static_cast<int*>(argument);
    if (file < 0) {
      if (all.has_failed || (library->dlpi_adds == all.loads && library->dlpi_subs == all.unloads)) return 1;
      if (library->dlpi_subs != all.unloads) all.done.clear();
      all.loads = library->dlpi_adds;
      all.unloads = library->dlpi_subs;
      file = open("/proc/self/mem", O_WRONLY | O_CLOEXEC);
      if (file < 0) return all.has_failed = true, 1;
    }
    if (all.done.contains(library->dlpi_phdr) || is_inside(*library, std::bit_cast<uintptr_t>(&hook_libc_calls)))
      return 0;
    if (hook_library(*library, file)) all.done.insert(library->dlpi_phdr);
    return 0;
  };
  dl_iterate_phdr(visit, &memory);
  if (memory >= 0) close(memory);
  return !the<HookedLibraries>().has_failed;
}

}  // namespace ptxrun::dropin
