// The program's objects that graphs keep alive.
#include <climits>
#include <thread>

#include "dropin/driver/graphs/graph.h"

using namespace ptxrun::dropin;

struct CUuserObject_st {
  std::weak_ptr<void> life;
  UserReferences of_program;
};

namespace {

CUuserObject_st& user_object_of(CUuserObject handle, unsigned count) {
  require(count > 0 && count <= INT_MAX);
  return object_of(handle, CUDA_ERROR_INVALID_VALUE);
}

void retain(UserReferences& references, const CUuserObject_st& object, unsigned count) {
  references = {object.life.lock(), references.count + count};
}

void release(UserReferences& references, unsigned count) {
  require(count <= references.count);
  references.count -= count;
  if (references.count == 0) references.life.reset();
}

}  // namespace

CUresult cuUserObjectCreate(CUuserObject* handle, void* data, CUhostFn destructor, unsigned count, unsigned flags) {
  return after_init([&] {
    require(handle != nullptr && destructor != nullptr && count > 0 && count <= INT_MAX &&
            flags == CU_USER_OBJECT_NO_DESTRUCTOR_SYNC);
    CUuserObject object = Handles<CUuserObject_st>::add(CUuserObject_st());
    const std::shared_ptr<void> life(object, [=](CUuserObject dead) {
      Handles<CUuserObject_st>::remove(dead);
      // As on a GPU, no call waits for it, since it may want a lock that the caller holds.
      std::thread(destructor, data).detach();
    });
    *object = {life, {life, count}};
    *handle = object;
  });
}

CUresult cuUserObjectRetain(CUuserObject object, unsigned count) {
  return after_init([&] { retain(user_object_of(object, count).of_program, *object, count); });
}

CUresult cuUserObjectRelease(CUuserObject object, unsigned count) {
  return after_init([&] {
    const auto until_return = user_object_of(object, count).life.lock();
    release(object->of_program, count);
  });
}

CUresult cuGraphRetainUserObject(CUgraph graph, CUuserObject object, unsigned count, unsigned flags) {
  return after_init([&] {
    auto& held = graph_of(graph).user_objects;
    const auto until_return = user_object_of(object, count).life.lock();
    require(flags <= CU_GRAPH_USER_OBJECT_MOVE);
    if (flags == CU_GRAPH_USER_OBJECT_MOVE) release(object->of_program, count);
    retain(held[object], *object, count);
  });
}

CUresult cuGraphReleaseUserObject(CUgraph graph, CUuserObject object, unsigned count) {
  return after_init([&] { release(graph_of(graph).user_objects[&user_object_of(object, count)], count); });
}
