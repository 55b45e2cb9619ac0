#include "dropin/driver/images.h"

#include <ar.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <fstream>

#include "dropin/driver/api.h"
#include "dropin/fatbin_wrapper.h"
#include "interp/launch/inputs/embedded_ptx.h"
#include "support/archive.h"
#include "support/binary.h"
#include "support/elf.h"
#include "support/text.h"

namespace ptxrun::dropin {
namespace {

// A linked image is one of these marks, then each file's name and text, then an empty name: all of them ending in NUL.
constexpr std::string_view kLinkedImage = "ptxrun linked image 1";
constexpr std::string_view kLinkedImageAtLevel0 = "ptxrun linked image 1, level 0";

constexpr std::string_view kUnnamed = "<module>";

Sources sources_of(EmbeddedPtx found) {
  // A binary's path would pass for that of a file of PTX, with lines that the user can look up.
  for (PtxFile& file : found.files) {
    if (!file.name.starts_with('<')) file.name = fmt::format("<PTX of {}>", file.name);
  }
  return {.files = std::move(found.files),
          .why_missing = std::move(found.why_missing),
          .mismatch = std::move(found.mismatch)};
}

Sources from_fatbin(std::string_view file, const std::string& name) {
  return sources_of(ptx_in_fatbin(fatbin::entries_of(file), name, device_profile()));
}

Sources from_elf(std::string_view file, const std::string& name) {
  for (const elf::Section& section : elf::sections_of(file)) {
    if (section.name == kRelocatableCodeSection) return from_fatbin(section.data, name);
  }
  return sources_of(ptx_in_cubin(file, name));
}

Sources from_archive(std::string_view file, const std::string& name) {
  Sources sources;
  for (const ArchiveMember& member : members_of_archive(file)) {
    if (elf::is_elf(member.data)) sources.add(from_elf(member.data, name));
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
  std::erase_if(more.files, is_nvidias_device_runtime);  // DeviceRuntime takes its place.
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
