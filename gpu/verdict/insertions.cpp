#include "gpu/verdict/insertions.h"

namespace ptxrun {

Launch Insertions::applied_to(Launch launch) const {
  launch.files.clear();
  for (const auto& module : program_.modules()) {
    const char* copied_until = module->source->text().data();
    const char* const end = copied_until + module->source->text().size();
    std::string text;
    for (auto each = texts_.lower_bound(copied_until); each != texts_.upper_bound(end); ++each) {
      text.append(copied_until, each->first).append(each->second);
      copied_until = each->first;
    }
    launch.files.push_back({module->source->name(), text.append(copied_until, end)});
  }
  return launch;
}

}  // namespace ptxrun
