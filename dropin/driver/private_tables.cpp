// cuGetExportTable, which is refused with an explanation of who asked.
#include <dlfcn.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <link.h>

#include <filesystem>
#include <set>

#include "dropin/driver/api.h"
#include "dropin/driver/checks/findings.h"
#include "dropin/static_runtime.h"
#include "support/elf.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

struct NvidiaLibrary {
  std::string_view name;
  std::string_view file_prefix;
  /// A function that any program which links it statically has.
  std::string_view symbol;
  /// The versions that ptxrun stands in for.
  std::string_view ours = {};
};

constexpr NvidiaLibrary kNvidiaLibraries[] = {
    {"the CUDA runtime", "libcudart", "", "CUDA 12 and 13"},
    {"cuBLAS", "libcublas", "cublasCreate_v2", "CUDA 12 and 13"},
    {"cuBLASLt", "libcublasLt", "cublasLtCreate", "CUDA 12 and 13"},
    {"cuRAND", "libcurand", "curandCreateGenerator", "CUDA 12 and 13"},
    {"cuBLASMp", "libcublasmp", "cublasMpCreate"},
    {"cuDNN", "libcudnn", "cudnnCreate"},
    {"cuDSS", "libcudss", "cudssCreate"},
    {"cuFFT", "libcufft", "cufftCreate"},
    {"cuFile", "libcufile", "cuFileDriverOpen"},
    {"CUPTI", "libcupti", "cuptiSubscribe"},
    {"cuSOLVER", "libcusolver", "cusolverDnCreate"},
    {"cuSPARSE", "libcusparse", "cusparseCreate"},
    {"cuSPARSELt", "libcusparseLt", "cusparseLtInit"},
    {"cuTENSOR", "libcutensor", "cutensorCreate"},
    {"NCCL", "libnccl", "ncclCommInitRank"},
    {"NPP", "libnpp", "nppGetLibVersion"},
    {"nvCOMP", "libnvcomp", "nvcompGetProperties"},
    {"nvJPEG", "libnvjpeg", "nvjpegCreate"},
    {"NVSHMEM", "libnvshmem", "nvshmem_malloc"},
    {"TensorRT", "libnvinfer", "createInferRuntime_INTERNAL"},
};

std::filesystem::path file_with(const void* code) {
  Dl_info info{};
  link_map* library = nullptr;
  if (dladdr1(code, &info, reinterpret_cast<void**>(&library), RTLD_DL_LINKMAP) == 0) return "the program";
  std::error_code ignored;
  return *library->l_name != '\0' ? library->l_name : std::filesystem::read_symlink("/proc/self/exe", ignored);
}

/// None if the file has been stripped, or cannot be read.
std::vector<NvidiaLibrary> static_libraries_in(const std::filesystem::path& path) try {
  const std::string file = read_file(path);
  const std::vector<std::string_view> imports = elf::imports_of(file);
  std::vector<NvidiaLibrary> found;
  for (const elf::Section& section : elf::sections_of(file)) {
    if (section.name != ".strtab") continue;
    std::ranges::copy_if(kNvidiaLibraries, std::back_inserter(found), [&](const NvidiaLibrary& each) {
      return !each.symbol.empty() && contains(section.data, std::string(each.symbol) + '\0') &&
             std::ranges::count(imports, each.symbol) == 0;
    });
  }
  return found;
} catch (const BadInput&) {
  return {};
}

std::string explain_static_code(const std::filesystem::path& file) {
  std::vector<std::string_view> ours = {kNvidiaLibraries[0].name};
  std::vector<std::string_view> closed;
  for (const NvidiaLibrary& each : static_libraries_in(file)) (each.ours.empty() ? closed : ours).push_back(each.name);
  if (!closed.empty()) {
    return fmt::format("{} has {} linked statically, which is closed and which ptxrun has no stand-in for",
                       file.string(), fmt::join(closed, " and "));
  }
  return fmt::format("{} seems to have {} linked statically. {}", file.string(), fmt::join(ours, " and "),
                     kHowToLinkTheRuntime);
}

/// Null for any file but one of NVIDIA's libraries.
const NvidiaLibrary* library_named(const std::string& name) {
  const NvidiaLibrary* library = nullptr;
  // A longer prefix comes after a shorter one.
  for (const NvidiaLibrary& each : kNvidiaLibraries) {
    if (name.starts_with(each.file_prefix)) library = &each;
  }
  return library;
}

std::string explain_caller(const std::filesystem::path& file) {
  const std::string name = file.filename();
  const NvidiaLibrary* const library = library_named(name);
  if (library == nullptr) return explain_static_code(file);
  if (library->ours.empty())
    return fmt::format("{} ({}) cannot run: it is closed, and ptxrun has no stand-in for it", library->name, name);
  return fmt::format(
      "NVIDIA's own build of {} ({}) cannot run. `ptxrun exec` stands in for those of {}, by their usual names",
      library->name, name, library->ours);
}

/// NVIDIA's compilers ask for private tables too, but do their work without them.
bool is_a_compiler(const std::filesystem::path& file) {
  const std::string name = file.filename();
  return name.starts_with("libnvrtc") || name.starts_with("libnvJitLink");
}

}  // namespace
}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuGetExportTable(const void** table, const CUuuid* /*id*/) {
  // The loader's lock is taken before the driver's, as when a library's constructor calls the driver.
  const std::filesystem::path caller = file_with(__builtin_return_address(0));
  return at_any_time([&] {
    give(table, nullptr);
    static std::set<std::filesystem::path> explained;
    if (!is_a_compiler(caller) && explained.insert(caller).second) {
      complain("cuGetExportTable is private to NVIDIA's driver: " + explain_caller(caller));
      if (library_named(caller.filename()) == nullptr)
        report_unchecked(caller.filename().string() + " cannot use ptxrun's driver, so its kernels did not run");
    }
    return CUDA_ERROR_NOT_SUPPORTED;
  });
}
