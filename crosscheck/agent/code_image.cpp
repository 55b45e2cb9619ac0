#include "crosscheck/agent/code_image.h"

#include <dlfcn.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "dropin/fatbin_wrapper.h"
#include "gpu/faced_compiler.h"
#include "interp/compile.h"
#include "interp/isa/compilers.h"
#include "interp/launch/inputs/embedded_ptx.h"
#include "support/binary.h"
#include "support/elf.h"

namespace ptxrun::agent {
namespace {

using dropin::begins_with;
using dropin::FatbinWrapper;

constexpr const char* kModuleName = "<module>";

/// CUDA 13 leaves a note with its version. Earlier releases put that in the header, as 128 for 12.8.
std::optional<isa::CompilerRelease> compiler_of_cubin(std::string_view cubin) {
  constexpr std::string_view kBefore = "Cuda compilation tools, release ";
  for (const elf::Section& section : elf::sections_of(cubin)) {
    if (const size_t at = section.data.find(kBefore); section.name.starts_with(".note") && at != section.data.npos)
      return isa::parse_release(split_once(section.data.substr(at + kBefore.size()), ',').first);
  }
  const uint32_t version = read_at<Elf64_Ehdr>(cubin, 0).e_version;
  return version == EV_CURRENT ? std::nullopt : isa::parse_release(fmt::format("{}.{}", version / 10, version % 10));
}

/// One part of an image.
struct Part {
  std::vector<PtxFile> files;
  std::optional<isa::CompilerRelease> compiler = {};  ///< Nothing if the driver compiled it.
};

/// PTX for another target than the machine code's may be other code altogether, since `__CUDA_ARCH__` differs.
Part part_in_fatbin(std::string_view file, uint32_t ptx_target, const isa::Profile& gpu) {
  std::vector<fatbin::Entry> entries = fatbin::entries_of(file);
  std::optional<fatbin::Entry> native;
  for (const fatbin::Entry& entry : entries) {
    const bool runs = entry.kind == fatbin::Kind::kCubin && entry.target.sm / 10 == gpu.architecture.sm / 10 &&
                      gpu.loads(entry.target);
    const auto rank = [](const fatbin::Entry& each) { return std::pair(each.target.sm, each.target.suffix != 0); };
    if (runs && (!native || rank(entry) > rank(*native))) native = entry;
  }
  std::erase_if(entries, [&](const fatbin::Entry& entry) {
    if (entry.kind != fatbin::Kind::kPtx) return !native || entry.packed.data() != native->packed.data();
    return entry.target.sm != ptx_target || (native && entry.target.suffix != native->target.suffix);
  });
  Part part{ptx_in_fatbin(std::move(entries), kModuleName, gpu).files};
  if (native && !part.files.empty()) part.compiler = compiler_of_cubin(native->unpack());
  return part;
}

Part part_in(std::string_view image, uint32_t ptx_target, const isa::Profile& gpu) {
  if (image.starts_with(fatbin::kMagic)) return part_in_fatbin(image, ptx_target, gpu);
  if (elf::is_elf(image)) return {ptx_in_cubin(image, kModuleName).files, compiler_of_cubin(image)};
  return {{{kModuleName, std::string(up_to_nul(image))}}};
}

}  // namespace

std::string_view image_at(const void* start) {
  const auto* const bytes = static_cast<const char*>(start);
  const auto* const raw = static_cast<const std::byte*>(start);
  if (begins_with(start, fatbin::kMagic)) return {bytes, fatbin::size_at(raw)};
  if (!begins_with(start, ELFMAG)) return bytes;
  // NVIDIA's tools put one table or the other last.
  const auto header = load_as<Elf64_Ehdr>(raw);
  return {bytes, std::max(header.e_shoff + uint64_t{header.e_shnum} * header.e_shentsize,
                          header.e_phoff + uint64_t{header.e_phnum} * header.e_phentsize)};
}

void CodeImage::add(const void* start) {
  if (begins_with(start, FatbinWrapper::kMagic)) {
    const auto& wrapper = *static_cast<const FatbinWrapper*>(start);
    if (wrapper.version != FatbinWrapper::kOfLinkedCode) return add(wrapper.fatbin);
    for (const void* const* each = wrapper.linked_fatbins; *each != nullptr; ++each) add(*each);
    return;
  }
  // The fatbins in a program or a library stay there, and can take gigabytes.
  Dl_info owner{};
  if (begins_with(start, fatbin::kMagic) && dladdr(start, &owner) != 0) return parts_.push_back(image_at(start));
  add_file(std::string(image_at(start)));
}

const Code& CodeImage::code_of(CUfunction function, const DeviceInfo& device) {
  const int ptx_target = PTXRUN_ASK(cuFuncGetAttribute, CU_FUNC_ATTRIBUTE_PTX_VERSION, function);
  const auto [entry, is_new] = by_target_.try_emplace(ptx_target);
  Code& code = entry->second;
  if (is_new) {
    std::vector<PtxFile> files;
    code.compiler = compiler_of(device);
    for (const std::string_view image : parts_) {
      Part part = part_in(image, static_cast<uint32_t>(ptx_target), *device.profile());
      std::erase_if(part.files, is_nvidias_device_runtime);
      if (part.compiler && !part.files.empty()) code.compiler = part.compiler;
      std::ranges::move(part.files, std::back_inserter(files));
    }
    try {
      if (!files.empty()) code.program = compile_on_demand(files);
    } catch (const InvalidPtx&) {
      by_target_.erase(entry);
      throw;
    }
  }
  if (code.program == nullptr) throw Unchecked{"no PTX", true};
  return code;
}

}  // namespace ptxrun::agent
