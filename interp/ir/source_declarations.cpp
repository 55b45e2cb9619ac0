#include "interp/ir/source_declarations.h"

#include <mutex>

#include "interp/dwarf/declarations.h"

namespace ptxrun::ir {

const dwarf::Declarations* declarations_of(const Module& module) {
  if (!module.is_for_debugging) return nullptr;
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  if (module.declarations == nullptr) module.declarations = std::make_shared<const dwarf::Declarations>(*module.source);
  return module.declarations.get();
}

}  // namespace ptxrun::ir
