#include "dropin/driver/images.h"

#include <ar.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <fstream>

#include "dropin/driver/api.h"
#include "dropin/driver/fatbin.h"
#include "support/binary.h"
#include "support/elf.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

// A linked image is one of these marks, then each file's name and text, then an empty name: all of them ending in NUL.
constexpr std::string_view kLinkedImage = "ptxrun linked image 1";
constexpr std::string_view kLinkedImageAtLevel0 = "ptxrun linked image 1, level 0";

constexpr std::string_view kUnnamed = "<module>";
uint32_t device_sm() { return device_profile().architecture.sm; }

struct FatbinWrapper {
  static constexpr std::string_view kMagic = "\xB1\x43\x62\x46";
  static constexpr uint32_t kOfLinkedCode = 2;

  uint32_t magic;
  uint32_t version;
  const void* fatbin;
  const void* const* linked_fatbins;  ///< Ends with null.
};

/// Reads no further than the first byte that differs, so it is safe on the shortest text.
bool begins_with(const void* start, std::string_view prefix) {
  return std::strncmp(static_cast<const char*>(start), prefix.data(), prefix.size()) == 0;
}

constexpr std::string_view kVersionDirective = "\n.version ";

/// With -lineinfo or -G, a cubin has the lines of its PTX in sections, each line ending in NUL. A linker may have
/// joined several files in one section.
std::vector<PtxFile> ptx_in_cubin(std::string_view cubin, const std::string& name) {
  std::vector<std::string_view> texts;
  for (const elf::Section& section : elf::sections_of(cubin)) {
    if (section.name.starts_with(".nv_debug_ptx_txt") && !section.data.empty()) texts.push_back(section.data);
  }
  // With overlapping sections, a small file could unpack to any size.
  std::vector<std::string_view> by_address = texts;
  std::ranges::sort(by_address, {}, &std::string_view::data);
  if (std::ranges::adjacent_find(by_address, [](auto a, auto b) { return a.end() > b.begin(); }) != by_address.end())
    throw BadInput("a cubin's sections overlap");

  std::vector<PtxFile> files;
  for (const std::string_view section : texts) {
    std::string text(section);
    std::ranges::replace(text, '\0', '\n');
    for (size_t start = 0, end = 0; start < text.size(); start = end) {
      end = text.find(kVersionDirective, text.find(".target", start));
      files.push_back({name, text.substr(start, end - start)});
    }
  }
  return files;
}

/// `native` is the machine code that the device would run, if there is any.
std::string how_to_add_ptx(const fatbin::Entry* native) {
  return fmt::format("To keep the PTX for this GPU, add -gencode arch=compute_{0},code=compute_{0}{1}",
                     native != nullptr ? native->architecture() : std::to_string(device_sm()),
                     native != nullptr ? ", or -lineinfo, which keeps it in the machine code" : "");
}

Sources from_fatbin(std::string_view file, const std::string& name) {
  std::vector<fatbin::Entry> entries = fatbin::entries_of(file);
  // The code that is nearest to what the GPU would run comes first.
  std::ranges::stable_sort(entries, std::greater(), [](const fatbin::Entry& entry) {
    return std::tuple(entry.sm, entry.is_for_one_architecture, entry.kind == fatbin::Kind::kPtx);
  });
  std::vector<std::string> contents;
  const fatbin::Entry* native = nullptr;
  for (const fatbin::Entry& entry : entries) {
    contents.push_back(entry.description());
    if (entry.sm > device_sm() || (entry.is_for_one_architecture && entry.sm != device_sm())) continue;
    const std::string own_name = entry.source.empty() ? name : fmt::format("<PTX of {}>", entry.source);
    Sources sources;
    if (entry.kind == fatbin::Kind::kPtx) sources.files = {{own_name, std::string(up_to_nul(entry.unpack()))}};
    if (entry.kind == fatbin::Kind::kCubin) sources.files = ptx_in_cubin(entry.unpack(), own_name);
    if (sources.files.empty()) {
      if (native == nullptr && entry.kind == fatbin::Kind::kCubin && entry.sm == device_sm()) native = &entry;
      continue;
    }
    if (native != nullptr && native->architecture() != entry.architecture()) {
      sources.mismatch = fmt::format(
          "a GPU would run a fatbin's {}, but its nearest PTX is for sm_{}, which is older; ptxrun runs that, so code "
          "that depends on __CUDA_ARCH__ may differ. {}",
          native->description(), entry.architecture(), how_to_add_ptx(native));
    }
    return sources;
  }
  return {.why_missing = fmt::format("a fatbin has only {}. ptxrun runs PTX for sm_{} or earlier. {}",
                                     contents.empty() ? "a header" : fmt::to_string(fmt::join(contents, ", ")),
                                     device_sm(), how_to_add_ptx(native))};
}

Sources from_elf(std::string_view file, const std::string& name) {
  for (const elf::Section& section : elf::sections_of(file)) {
    if (section.name == "__nv_relfatbin") return from_fatbin(section.data, name);
  }
  if (auto files = ptx_in_cubin(file, name); !files.empty()) return {std::move(files)};
  return {.why_missing = fmt::format(
              "{} is machine code with no PTX in it. ptxrun runs PTX: load that in place of the cubin, or add "
              "-lineinfo, which keeps the PTX in a cubin",
              name)};
}

Sources from_archive(std::string_view file, const std::string& name) {
  Sources sources;
  for (size_t offset = SARMAG; offset < file.size();) {
    const auto header = read_at<ar_hdr>(file, offset);
    const auto size = parse_number<size_t>(trim({header.ar_size, sizeof header.ar_size}));
    const std::string_view member = part_of(file, offset + sizeof header, size.value_or(SIZE_MAX));
    if (elf::is_elf(member)) sources.add(from_elf(member, name));
    offset += sizeof header + align_up(member.size(), 2);
  }
  return sources;
}

Sources from_linked_image(std::string_view image) {
  const auto next = [&image] {
    const std::string_view text = up_to_nul(image);
    image.remove_prefix(part_of(image, 0, text.size() + 1).size());
    return std::string(text);
  };
  Sources sources{.optimizes = next() == kLinkedImage};
  for (std::string name = next(); !name.empty(); name = next()) sources.files.push_back({name, next()});
  return sources;
}

size_t readable_bytes_from(const void* start) {
  const auto first = std::bit_cast<uint64_t>(start);
  uint64_t end = first;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const auto [range, permissions] = split_once(line, ' ');
    const uint64_t low = parse_number<uint64_t>(split_once(range, '-').first, 16).value_or(0);
    const uint64_t high = parse_number<uint64_t>(split_once(range, '-').second, 16).value_or(0);
    if (low <= end && end < high && permissions.starts_with('r')) end = high;
  }
  return end - first;
}

/// The API does not pass its size, so a header is believed only as far as the memory goes.
std::string_view image_at(const void* start) {
  const auto* const bytes = static_cast<const char*>(start);
  const bool is_binary =
      begins_with(start, fatbin::kMagic) || begins_with(start, "\177ELF") || begins_with(start, kLinkedImage);
  return {bytes, is_binary ? readable_bytes_from(start) : std::strlen(bytes)};
}

}  // namespace

void Sources::add(Sources more) {
  // CUDA 12.4's libcudadevrt.a has PTX for this GPU, which calls into NVIDIA's driver. DeviceRuntime takes its place.
  std::erase_if(more.files, [](const PtxFile& file) { return contains(file.text, "__cuda_syscall_cnpv2"); });
  std::ranges::move(more.files, std::back_inserter(files));
  optimizes &= more.optimizes;
  has_text |= more.has_text;
  if (why_missing.empty()) why_missing = std::move(more.why_missing);
  if (mismatch.empty()) mismatch = std::move(more.mismatch);
}

Sources sources_in(std::string_view image, const std::string& name) {
  if (image.starts_with(fatbin::kMagic)) return from_fatbin(image, name);
  if (elf::is_elf(image)) return from_elf(image, name);
  if (image.starts_with(ARMAG)) return from_archive(image, name);
  if (image.starts_with(kLinkedImage)) return from_linked_image(image);
  return {.files = {{name, std::string(up_to_nul(image))}}, .has_text = true};
}

Sources sources_at(const void* start) {
  if (!begins_with(start, FatbinWrapper::kMagic)) return sources_in(image_at(start), std::string(kUnnamed));
  const auto& wrapper = *static_cast<const FatbinWrapper*>(start);
  if (wrapper.version != FatbinWrapper::kOfLinkedCode) return sources_at(wrapper.fatbin);
  Sources sources;
  for (const void* const* each = wrapper.linked_fatbins; *each != nullptr; ++each) sources.add(sources_at(*each));
  return sources.files.empty() && sources.why_missing.empty() ? sources_at(wrapper.fatbin) : sources;
}

std::string linked_image_of(const Sources& sources) {
  std::string image = std::string(sources.optimizes ? kLinkedImage : kLinkedImageAtLevel0) + '\0';
  for (const PtxFile& file : sources.files) image += file.name + '\0' + file.text + '\0';
  return image + '\0';
}

}  // namespace ptxrun::dropin
