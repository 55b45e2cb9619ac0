#include "interp/launch/inputs/embedded_ptx.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "interp/launch/gpu_choice.h"
#include "interp/launch/inputs/line_recovery.h"
#include "support/binary.h"
#include "support/elf.h"
#include "support/kept_lines.h"

namespace ptxrun {
namespace {

constexpr std::string_view kVersionDirective = "\n.version ";

/// Each line of the section ends in NUL.
std::string text_of_lines(std::string_view section) {
  std::string text;
  text.reserve(section.size());
  while (!section.empty()) {
    const auto [line, rest] = split_once(section, '\0');
    text.append(line.substr(line.starts_with(kKeepMark) ? kKeepMark.size() : 0)).push_back('\n');
    section = rest;
  }
  return text;
}

/// With -lineinfo or -G, a cubin has the lines of its PTX in sections. A linker may have
/// joined several files in one section.
EmbeddedPtx files_in_cubin(std::string_view file, const std::string& name, SourceLines lines) {
  const std::vector<elf::Section> sections = elf::sections_of(file);
  std::vector<elf::Section> texts;
  for (const elf::Section& section : sections) {
    if (section.name.starts_with(cubin::kPtxSection) && !section.data.empty()) texts.push_back(section);
  }
  // With overlapping sections, a small file could unpack to any size.
  std::vector<elf::Section> by_address = texts;
  std::ranges::sort(by_address, {}, [](const elf::Section& each) { return each.data.data(); });
  if (std::ranges::adjacent_find(by_address, [](auto a, auto b) { return a.data.end() > b.data.begin(); }) !=
      by_address.end())
    throw BadInput("a cubin's sections overlap");

  std::vector<cubin::PtxCopy> copies;
  for (const elf::Section& section : texts) {
    const std::string text = text_of_lines(section.data);
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
      end = text.find(kVersionDirective, text.find(".target", start));
      copies.push_back({start == 0 && end == text.npos ? section.name : "", text.substr(start, end - start)});
    }
  }
  if (lines == SourceLines::kRecovered) cubin::recover_source_lines(copies, sections);
  EmbeddedPtx found{.is_from_cubin = true};
  for (cubin::PtxCopy& copy : copies) found.files.push_back({name, std::move(copy.text)});
  return found;
}

/// Machine code runs only within the major version that it was made for.
bool runs_natively(const fatbin::Entry& entry, const isa::Profile& gpu) {
  return entry.kind == fatbin::Kind::kCubin && entry.target.sm / 10 == gpu.architecture.sm / 10;
}

/// `native` is the machine code that the GPU would run, if there is any.
std::string how_to_add_ptx(const fatbin::Entry* native, const isa::Profile& gpu) {
  const isa::Architecture target = native != nullptr ? native->target : isa::Architecture{gpu.architecture.sm};
  return fmt::format("To keep the PTX for this GPU, add -gencode arch=compute_{0},code=compute_{0}{1}",
                     split_once(target.name(), '_').second,
                     native != nullptr ? ", or -lineinfo, which keeps it in the machine code" : "");
}

}  // namespace

EmbeddedPtx ptx_in_fatbin(std::vector<fatbin::Entry> entries, const std::string& name, const isa::Profile& gpu,
                          SourceLines lines) {
  // The code that is nearest to what the GPU would run comes first.
  std::ranges::stable_sort(entries, std::greater(), [](const fatbin::Entry& entry) {
    const auto [sm, suffix] = entry.target;
    return std::tuple(sm, suffix == 'a', suffix == 'f', entry.kind == fatbin::Kind::kPtx);
  });
  std::vector<std::string> contents;
  const fatbin::Entry* native = nullptr;
  const fatbin::Entry* other = nullptr;
  for (const fatbin::Entry& entry : entries) {
    contents.push_back(entry.description());
    if (!gpu.loads(entry.target)) {
      if (other == nullptr || entry.kind == fatbin::Kind::kPtx || other->kind != fatbin::Kind::kPtx) other = &entry;
      continue;
    }
    const std::string own_name = entry.source.empty() ? name : fmt::format("<PTX of {}>", entry.source);
    EmbeddedPtx found;
    if (entry.kind == fatbin::Kind::kPtx) found.files = {{own_name, std::string(up_to_nul(entry.unpack()))}};
    if (entry.kind == fatbin::Kind::kCubin) found = files_in_cubin(entry.unpack(), own_name, lines);
    if (found.files.empty()) {
      if (native == nullptr && runs_natively(entry, gpu)) native = &entry;
      continue;
    }
    if (native != nullptr && native->target != entry.target) {
      found.mismatch = fmt::format(
          "a GPU would run a fatbin's {}, but its nearest PTX is for {}, which is older; ptxrun runs that, so code "
          "that depends on __CUDA_ARCH__ may differ. {}",
          native->description(), entry.target.name(), how_to_add_ptx(native, gpu));
    }
    return found;
  }
  const std::string other_gpu = other == nullptr ? ""
                                                 : fmt::format("It does not run {}; {}. ", other->target.name(),
                                                               how_to_choose_gpu_for(other->target));
  return {.why_missing =
              fmt::format("a fatbin has only {}. The GPU is {}, and ptxrun runs PTX for sm_{} or earlier on it. {}{}",
                          contents.empty() ? "a header" : fmt::to_string(fmt::join(contents, ", ")), gpu.id,
                          gpu.architecture.sm, other_gpu, how_to_add_ptx(native, gpu))};
}

EmbeddedPtx ptx_in_cubin(std::string_view cubin, const std::string& name, SourceLines lines) {
  if (EmbeddedPtx found = files_in_cubin(cubin, name, lines); !found.files.empty()) return found;
  return {.why_missing = fmt::format(
              "{} is machine code with no PTX in it. ptxrun runs PTX: load that in place of the cubin, or add "
              "-lineinfo, which keeps the PTX in a cubin",
              name)};
}

}  // namespace ptxrun
