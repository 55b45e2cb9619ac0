// Static libraries, as `ar` writes them.
#pragma once

#include <string_view>
#include <vector>

namespace ptxrun {

struct ArchiveMember {
  std::string_view name;
  std::string_view data;
};

/// The archive's own tables are among them. A damaged archive throws BadInput.
std::vector<ArchiveMember> members_of_archive(std::string_view file);

}  // namespace ptxrun
