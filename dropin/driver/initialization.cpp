// cuInit, and the CUDA_ variables that it reads.
#include <pthread.h>

#include <cstdlib>

#include "dropin/driver/capacity.h"
#include "dropin/driver/checks/findings.h"
#include "dropin/driver/checks/leaks.h"
#include "dropin/driver/checks/unwritten.h"
#include "dropin/driver/memory.h"
#include "dropin/driver/queues.h"
#include "dropin/driver/settings.h"
#include "dropin/driver/visibility.h"
#include "interp/machine/address_space.h"

namespace ptxrun::dropin {
namespace {

bool is_initialized = false;
bool are_launches_blocking = false;
/// A child has a copy of its parent's state, in the middle of whatever other threads were doing, so it touches none.
bool is_forked_child = false;

void refuse_forked_child() {
  if (!is_forked_child) return;
  complain_once(
      "as on a GPU, a process that is forked after CUDA was initialized cannot use it; fork before the first CUDA "
      "call, or start a new program, as Python's 'spawn' method does");
  throw ApiError{CUDA_ERROR_NOT_INITIALIZED};
}

void flush_every_context() {
  for (CUcontext context : Handles<CUctx_st>::those([](const auto&) { return true; })) flush_printed(*context);
}

void flush_at_exit(int /*status*/, void* /*unused*/) {
  if (!is_forked_child) run_locked_unless_busy(flush_every_context);
}

void end_checks(int /*status*/, void* /*unused*/) {
  if (is_forked_child) return;
  if (is_initialized && is_sanitizing()) run_locked_unless_busy(report_unread_results);
  if (is_initialized && finds_leaks()) run_locked_unless_busy(report_leaks_at_exit);
  end_findings();
}

/// The program's static objects may free memory. A handler that is registered while the loader runs the destructors of
/// libraries comes after all of them.
[[gnu::destructor]] void end_checks_after_all_else() { on_exit(end_checks, nullptr); }

void initialize() {
  choose_visible_devices();
  // A mistake in the variables is better reported now than at some launch.
  Settings::from_environment();
  keeps_going();
  finds_leaks();
  prepare_findings();
  require(pthread_atfork(nullptr, nullptr, [] { is_forked_child = true; }) == 0, CUDA_ERROR_OUT_OF_MEMORY);
  const char* const blocking = std::getenv("CUDA_LAUNCH_BLOCKING");
  are_launches_blocking = blocking != nullptr && blocking == std::string_view("1");
  machine::reserve_address_space();
  measure_capacity();
  device_memory().keep_managed_variables_in(new_pages);
  add_primary_contexts();
  on_exit(flush_at_exit, nullptr);
  is_initialized = true;
}

}  // namespace

bool is_after_fork() { return is_forked_child; }

void require_init() {
  refuse_forked_child();
  require(is_initialized, CUDA_ERROR_NOT_INITIALIZED);
}

bool launches_block() { return are_launches_blocking; }

}  // namespace ptxrun::dropin

using namespace ptxrun::dropin;

CUresult cuInit(unsigned flags) {
  return at_any_time([&] {
    require(flags == 0);
    refuse_forked_child();
    if (!is_initialized) initialize();
  });
}

CUresult cuDriverGetVersion(int* version) {
  return at_any_time([&] { give(version, CUDA_VERSION); });
}
