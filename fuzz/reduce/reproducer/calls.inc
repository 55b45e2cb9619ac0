
// The default stack is only 1 KiB. A stand-in for the driver need not have this function.
#pragma weak cuCtxSetLimit
void make_room_for_calls() {
  if (cuCtxSetLimit != nullptr) CHECK(cuCtxSetLimit(CU_LIMIT_STACK_SIZE, 8192));
}
