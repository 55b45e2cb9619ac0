// What the GPU's worker and its parent send each other.
#pragma once

#include "gpu/driver.h"
#include "support/wire.h"

namespace ptxrun {

// Each binds every member, so that a new one cannot be forgotten. The worker needs no shapes or types of scalars.
auto members_of(wire::Is<PtxFile> auto& file) {
  auto& [name, text] = file;
  return std::tie(name, text);
}
auto members_of(wire::Is<Buffer> auto& buffer) {
  auto& [name, type, data, tolerance, backs_surface, is_undefined, pointers, variable, objects, shape] = buffer;
  return std::tie(name, type, data, tolerance, backs_surface, is_undefined, pointers, variable, objects);
}
auto members_of(wire::Is<Binding> auto& binding) {
  auto& [name, texture] = binding;
  return std::tie(name, texture);
}
auto members_of(wire::Is<Argument> auto& argument) {
  auto& [bytes, pointers, objects, scalar_type] = argument;
  return std::tie(bytes, pointers, objects);
}
/// The files are sent separately, as a ModuleImage, and the GPU is the worker's own.
auto members_of(wire::Is<Launch> auto& launch) {
  auto& [files, kernel, grid, block, shared, arguments, buffers, cluster, cooperative, bindings, globals, portable,
         gpu] = launch;
  return std::tie(kernel, grid, block, shared, arguments, buffers, cluster, cooperative, bindings, globals, portable);
}
/// Only the interpreter sets `fault` and `departures`.
auto members_of(wire::Is<Outcome> auto& outcome) {
  auto& [status, message, fault, buffers, printed, device, globals, stage, crash_location, departures] = outcome;
  return std::tie(status, message, buffers, printed, device, globals, stage, crash_location);
}
auto members_of(wire::Is<ModuleImage> auto& image) {
  auto& [files, cubins, level, max_registers] = image;
  return std::tie(files, cubins, level, max_registers);
}
auto members_of(wire::Is<DeviceInfo> auto& info) {
  auto& [name, cuda_version, sm] = info;
  return std::tie(name, cuda_version, sm);
}

}  // namespace ptxrun
