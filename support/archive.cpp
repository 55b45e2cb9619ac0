#include "support/archive.h"

#include <ar.h>

#include "support/binary.h"
#include "support/text.h"

namespace ptxrun {

std::vector<ArchiveMember> members_of_archive(std::string_view file) {
  std::vector<ArchiveMember> members;
  std::string_view long_names;
  for (size_t offset = SARMAG; offset < file.size();) {
    const auto header = read_at<ar_hdr>(file, offset);
    const auto size = parse_number<size_t>(trim({header.ar_size, sizeof header.ar_size}));
    const std::string_view data = part_of(file, offset + sizeof header, size.value_or(SIZE_MAX));
    std::string_view name = file.substr(offset, sizeof header.ar_name);
    if (name.starts_with("//")) long_names = data;
    if (const auto at = parse_number<size_t>(trim(name.substr(1))); name.starts_with('/') && at)
      name = long_names.substr(std::min(*at, long_names.size()));
    members.push_back({trim(split_once(name, '/').first), data});
    offset += sizeof header + align_up(data.size(), 2);
  }
  return members;
}

}  // namespace ptxrun
