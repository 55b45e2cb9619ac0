#include "interp/launch/inputs/binary_modules.h"

#include <ar.h>
#include <elf.h>
#include <fmt/format.h>

#include <algorithm>

#include "interp/launch/gpu_choice.h"
#include "support/archive.h"
#include "support/binary.h"
#include "support/elf.h"

namespace ptxrun {
namespace {

bool is_cubin(std::string_view file) { return elf::is_elf(file) && read_at<Elf64_Ehdr>(file, 0).e_machine == EM_CUDA; }

fatbin::Entry entry_for_cubin(std::string_view cubin) {
  const auto header = read_at<Elf64_Ehdr>(cubin, 0);
  const uint32_t sm = (header.e_ident[EI_ABIVERSION] >= 8 ? header.e_flags >> 8 : header.e_flags) & 0xFF;
  return {fatbin::Kind::kCubin, {sm}, "", fatbin::Compression::kNone, cubin, cubin.size()};
}

void add_modules(std::string_view data, BinaryModule module, std::vector<BinaryModule>& modules) {
  const auto add_fatbins = [&](const std::vector<std::string_view>& fatbins, bool are_relocatable) {
    for (const std::string_view each : fatbins) {
      modules.push_back(module);
      modules.back().entries = fatbin::entries_of(each);
      modules.back().is_relocatable = are_relocatable;
    }
  };
  if (data.starts_with(fatbin::kMagic)) {
    // Like a file of PTX, a fatbin or cubin that is given alone may be meant for linking.
    const std::vector<std::string_view> fatbins = fatbin::fatbins_in(data);
    add_fatbins(fatbins, fatbins.size() == 1);
  } else if (is_cubin(data)) {
    module.entries = {entry_for_cubin(data)};
    module.is_relocatable = true;
    modules.push_back(module);
  } else if (elf::is_elf(data)) {
    const std::vector<elf::Section> sections = elf::sections_of(data);
    // Relocatable code comes first, since what the linker made of it has less in it.
    for (const std::string_view name : {kRelocatableCodeSection, kCodeSection}) {
      for (const elf::Section& section : sections) {
        if (section.name == name) add_fatbins(fatbin::fatbins_in(section.data), name == kRelocatableCodeSection);
      }
    }
  }
}

const fatbin::Entry* nearest_entry(const std::vector<fatbin::Entry>& entries, fatbin::Kind kind,
                                   const isa::Profile* gpu) {
  const int64_t own = gpus_to_try(gpu).front()->architecture.sm;
  const auto distance = [own](const fatbin::Entry& entry) { return std::abs(entry.target.sm - own); };
  const fatbin::Entry* nearest = nullptr;
  for (const fatbin::Entry& entry : entries) {
    if (entry.kind == kind && (nearest == nullptr || distance(entry) < distance(*nearest))) nearest = &entry;
  }
  return nearest;
}

/// Puts the file's name in what `read` throws.
template <class Read>
auto reading(const InputFile& file, const Read& read) {
  try {
    return read();
  } catch (const BadInput& error) {
    throw BadInput(fmt::format("cannot read {}: {}", file.name(), error.what()));
  }
}

}  // namespace

std::string BinaryModule::name() const {
  return number == 0 ? file->name() : fmt::format("{}, module {}", file->name(), number);
}

EmbeddedPtx BinaryModule::ptx(const isa::Profile* gpu, SourceLines lines) const {
  EmbeddedPtx found = reading(*file, [&] {
    if (is_cubin(file->content())) return ptx_in_cubin(file->content(), "it", lines);
    std::optional<EmbeddedPtx> for_first;
    for (const isa::Profile* each : gpus_to_try(gpu)) {
      EmbeddedPtx for_each = ptx_in_fatbin(entries, "", *each, lines);
      if (!for_each.files.empty()) return for_each;
      if (!for_first) for_first = std::move(for_each);
      // A later GPU would only unpack the same machine code again.
      if (std::ranges::all_of(entries, [&](const fatbin::Entry& entry) { return each->loads(entry.target); })) break;
    }
    return std::move(*for_first);
  });
  if (std::erase_if(found.files, is_nvidias_device_runtime) != 0 && found.files.empty())
    found.why_missing = "it is NVIDIA's device runtime, which needs NVIDIA's driver";
  for (size_t i = 0; i < found.files.size(); ++i)
    found.files[i].name = fmt::format("<PTX of {}{}>", name(), i == 0 ? "" : fmt::format(", part {}", i + 1));
  return found;
}

const fatbin::Entry* BinaryModule::other_ptx(const isa::Profile* gpu) const {
  return nearest_entry(entries, fatbin::Kind::kPtx, gpu);
}

std::vector<std::string> BinaryModule::machine_code_kernels(const isa::Profile* gpu) const {
  constexpr uint8_t kIsKernel = 0x10;
  std::vector<std::string> kernels;
  const fatbin::Entry* const entry = nearest_entry(entries, fatbin::Kind::kCubin, gpu);
  if (entry == nullptr) return kernels;
  reading(*file, [&] {
    const std::string cubin = entry->unpack();
    if (!elf::is_elf(cubin)) return;
    std::string_view symbols;
    std::string_view names;
    for (const auto& [section, data] : elf::sections_of(cubin)) {
      if (section == ".symtab") symbols = data;
      if (section == ".strtab") names = data;
    }
    for (size_t offset = 0; offset < symbols.size(); offset += sizeof(Elf64_Sym)) {
      const auto symbol = read_at<Elf64_Sym>(symbols, offset);
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & kIsKernel) != 0 &&
          symbol.st_shndx != SHN_UNDEF)
        kernels.emplace_back(up_to_nul(names.substr(std::min<size_t>(symbol.st_name, names.size()))));
    }
  });
  return kernels;
}

std::vector<BinaryModule> modules_in_binary(const InputFile& file, size_t only) {
  std::vector<BinaryModule> modules;
  reading(file, [&] {
    if (!file.content().starts_with(ARMAG)) return add_modules(file.content(), {&file}, modules);
    for (const ArchiveMember& member : members_of_archive(file.content()))
      add_modules(member.data, {&file, 0, member.name}, modules);
  });
  if (modules.empty())
    throw BadInput(
        fmt::format("{} has no CUDA device code; its kernels may be in a library that it loads", file.name()));
  if (only > modules.size())
    throw BadInput(fmt::format("{} has no module {}, only {}", file.name(), only, modules.size()));
  for (size_t i = 0; modules.size() > 1 && i < modules.size(); ++i) modules[i].number = i + 1;
  return only == 0 ? modules : std::vector{modules[only - 1]};
}

const isa::Profile* later_gpu_for(const InputFile& program) {
  std::vector<BinaryModule> modules;
  reading(program, [&] { add_modules(program.content(), {&program}, modules); });
  const isa::Profile& usual = isa::default_profile();
  // Each later GPU loads what the default does, but for code that is tied to it. So most modules need no unpacking.
  std::erase_if(modules, [&](const BinaryModule& module) {
    return std::ranges::all_of(module.entries, [&](const fatbin::Entry& entry) {
      return entry.target.suffix == 0 && usual.loads(entry.target);
    });
  });
  const auto is_later = [&](const fatbin::Entry& entry) { return !usual.loads(entry.target); };
  if (std::ranges::none_of(modules, [&](const auto& module) { return std::ranges::any_of(module.entries, is_later); }))
    return nullptr;
  const auto those_with_ptx_for = [&](const isa::Profile* gpu) {
    std::vector<size_t> numbers;
    for (size_t i = 0; i < modules.size(); ++i) {
      if (!modules[i].ptx(gpu).files.empty()) numbers.push_back(i);
    }
    return numbers;
  };
  std::vector<size_t> most = those_with_ptx_for(&usual);
  const isa::Profile* best = nullptr;
  for (const isa::Profile* gpu : gpus_to_try(nullptr)) {
    if (most.size() == modules.size()) break;
    std::vector<size_t> numbers = those_with_ptx_for(gpu);
    if (numbers.size() <= most.size() || !std::ranges::includes(numbers, most)) continue;
    most = std::move(numbers);
    best = gpu;
  }
  return best;
}

void refuse_module(const BinaryModule& module, std::string_view subject, const isa::Profile* gpu) {
  const std::string message =
      fmt::format("{} has no PTX that ptxrun can run: {}", subject, module.ptx(gpu).why_missing);
  if (module.other_ptx(gpu) == nullptr) throw BadInput(message);
  if (gpu != nullptr) throw WrongGpu(message);
  throw CannotRunHere(message);
}

void refuse_binary(std::span<const BinaryModule> modules, const isa::Profile* gpu) {
  // The first module of a program is often an empty one that the linker added.
  const auto has_ptx = std::ranges::find_if(modules, [&](const auto& each) { return each.other_ptx(gpu) != nullptr; });
  const BinaryModule& telling = has_ptx != modules.end() ? *has_ptx : modules.back();
  refuse_module(telling, telling.file->name(), gpu);
}

}  // namespace ptxrun
