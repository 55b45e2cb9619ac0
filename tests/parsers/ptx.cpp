// A file, read whole and on demand.
#include "interp/ir/checker.h"
#include "interp/ir/deferred.h"
#include "tests/parsers/target.h"

void ptxrun::testing::try_input(std::string_view input) {
  Diagnostics diagnostics;
  std::vector<std::unique_ptr<ir::Module>> modules;
  modules.push_back(ir::check_module("k.ptx", std::string(input), diagnostics));
  const auto whole = diagnostics.empty() ? ir::Program::link(std::move(modules), diagnostics) : nullptr;

  std::vector<std::unique_ptr<Source>> sources;
  sources.push_back(std::make_unique<Source>("k.ptx", std::string(input)));
  const auto deferring = ir::link_deferring(std::move(sources));
  try {
    const size_t kernels = deferring != nullptr ? deferring->kernels().size() : SIZE_MAX;
    if (whole != nullptr && whole->kernels().size() != kernels) throw std::logic_error("the outline lost a kernel");
  } catch (const InvalidPtx&) {
    if (whole != nullptr) throw;
  }
}
