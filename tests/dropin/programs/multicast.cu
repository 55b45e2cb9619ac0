// multicast CHECK: multicast objects and multimem on three devices. The values are worked out by hand from the manual.
// Kernels are PTX text, since some forms are newer than nvcc.
#include <cuda.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cstdint>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "tests/dropin/programs/expect.cuh"

constexpr int kDevices = 3;
constexpr size_t kGranule = 2 << 20;
constexpr auto kDescriptor = CU_MEM_HANDLE_TYPE_POSIX_FILE_DESCRIPTOR;

using Handle = CUmemGenericAllocationHandle;
/// 16 bytes, the low half first.
using Chunk = std::array<uint64_t, 2>;
using Replicas = std::array<Chunk, kDevices>;

static Handle new_memory(int device, size_t size, CUmemAllocationHandleType sharing = {}) {
  const CUmemAllocationProp properties = {CU_MEM_ALLOCATION_TYPE_PINNED, sharing, {CU_MEM_LOCATION_TYPE_DEVICE, device}};
  Handle handle = 0;
  EXPECT_DRIVER(cuMemCreate(&handle, size, &properties, 0));
  return handle;
}

static Handle new_object(unsigned devices, size_t size, CUmemAllocationHandleType sharing = {}) {
  const CUmulticastObjectProp properties = {devices, size, static_cast<unsigned>(sharing), 0};
  Handle handle = 0;
  EXPECT_DRIVER(cuMulticastCreate(&handle, &properties));
  return handle;
}

static void allow(CUdeviceptr address, size_t size, int device, CUmemAccess_flags access) {
  const CUmemAccessDesc right = {{CU_MEM_LOCATION_TYPE_DEVICE, device}, access};
  EXPECT_DRIVER(cuMemSetAccess(address, size, &right, 1));
}

static CUdeviceptr map(Handle handle, size_t size, const std::vector<int>& devices) {
  CUdeviceptr address = 0;
  EXPECT_DRIVER(cuMemAddressReserve(&address, size, 0, 0, 0));
  EXPECT_DRIVER(cuMemMap(address, size, 0, handle, 0));
  for (const int device : devices) allow(address, size, device, CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
  return address;
}

static Chunk chunk_at(CUdeviceptr address) {
  Chunk chunk{};
  EXPECT_DRIVER(cuMemcpyDtoH(&chunk, address, sizeof chunk));
  return chunk;
}

/// An object of two granules, whose first is bound on every device. No device can reach another's memory.
struct Team {
  Team() {
    EXPECT_OK(cudaSetDevice(0));
    object = new_object(kDevices, 2 * kGranule);
    for (int device = 0; device < kDevices; ++device) EXPECT_DRIVER(cuMulticastAddDevice(object, device));
    for (int device = 0; device < kDevices; ++device) {
      const Handle memory = new_memory(device, 2 * kGranule);
      EXPECT_DRIVER(cuMulticastBindMem(object, 0, memory, kGranule, kGranule, 0));
      own[device] = map(memory, 2 * kGranule, {device}) + kGranule;
      EXPECT_DRIVER(cuMemRelease(memory));
    }
    all = map(object, 2 * kGranule, {0, 1, 2});
  }

  void set(const Replicas& values) const {
    for (int device = 0; device < kDevices; ++device)
      EXPECT_DRIVER(cuMemcpyHtoD(own[device], &values[device], sizeof(Chunk)));
  }
  Replicas get() const { return {chunk_at(own[0]), chunk_at(own[1]), chunk_at(own[2])}; }

  Handle object;
  CUdeviceptr all;
  CUdeviceptr own[kDevices];
};

static std::string target = "sm_90";

/// The body finds its two addresses in `all` and `own`, and %tid.x in `t`.
static void launch(int device, const std::string& body, CUdeviceptr all, CUdeviceptr own, unsigned threads = 1) {
  const std::string text = ".version 9.1\n.target " + target + R"(
    .address_size 64
    .entry k(.param .u64 first, .param .u64 second) {
      .reg .b8 c<8>; .reg .b16 h<8>; .reg .b32 t, r<4>; .reg .b64 all, own, d<2>; .reg .pred p;
      .shared .align 16 .b8 tile[32];
      mov.u32 t, %tid.x; ld.param.u64 all, [first]; ld.param.u64 own, [second];
      )" + body + "\n}";
  CUmodule module = nullptr;
  CUfunction kernel = nullptr;
  void* arguments[] = {&all, &own};
  EXPECT_OK(cudaSetDevice(device));
  EXPECT_DRIVER(cuModuleLoadData(&module, text.c_str()));
  EXPECT_DRIVER(cuModuleGetFunction(&kernel, module, "k"));
  EXPECT_DRIVER(cuLaunchKernel(kernel, 1, 1, 1, threads, 1, 1, 0, nullptr, arguments, nullptr));
}

/// A device that faults is reset.
static CUresult run(int device, const std::string& body, CUdeviceptr all, CUdeviceptr own = 0, unsigned threads = 1) {
  launch(device, body, all, own, threads);
  const CUresult result = cuCtxSynchronize();
  if (result != CUDA_SUCCESS) EXPECT_OK(cudaDeviceReset());
  return result;
}

/// Registers, and the type with which ld and st move them.
struct Operand {
  std::string registers, type;
};
const Operand kWord = {"r0", ".b32"}, kLong = {"d0", ".b64"}, kWords = {"{r0, r1, r2, r3}", ".v4.b32"},
              kHalves = {"{h0, h1}", ".v2.b16"}, kBytes = {"{c0, c1, c2, c3}", ".v4.b8"};

static void expect_load(const Team& team, const std::string& form, const Operand& result, const Replicas& values,
                        Chunk expected) {
  const CUdeviceptr out = team.own[1] + 256;
  team.set(values);
  EXPECT_DRIVER(cuMemsetD8(out, 0, sizeof(Chunk)));
  EXPECT_DRIVER(cuCtxSynchronize());
  EXPECT_DRIVER(run(1, "multimem.ld_reduce" + form + " " + result.registers + ", [all]; st" + result.type + " [own], " +
                           result.registers + ";", team.all, out));
  expect(chunk_at(out) == expected && team.get() == values, form.c_str(), __LINE__, "wrong");
}

/// `body` finds the operand's bytes at `own`.
static void expect_change(const Team& team, const std::string& body, Chunk operand, const Replicas& before,
                          const Replicas& after) {
  team.set(before);
  EXPECT_DRIVER(cuMemcpyHtoD(team.own[2] + 256, &operand, sizeof operand));
  EXPECT_DRIVER(run(2, body, team.all, team.own[2] + 256));
  expect(team.get() == after, body.c_str(), __LINE__, "wrong");
}

static std::string from_registers(const std::string& form, const Operand& operand) {
  return "ld" + operand.type + " " + operand.registers + ", [own]; multimem" + form + " [all], " + operand.registers + ";";
}

static std::string from_shared(const std::string& name, const std::string& form, const std::string& mask = "") {
  return "ld.v2.b64 {d0, d1}, [own]; st.shared.v2.b64 [tile], {d0, d1}; fence.proxy.async; multimem." + name +
         ".async.bulk.global.shared::cta.bulk_group" + form + " [all], [tile], 16" + mask +
         "; cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;";
}

static void check_forms() {
  const Team team;
  const Replicas words = {{{0xC}, {0xFFFFFFFA}, {0x9}}};
  expect_load(team, ".add.u32", kWord, words, {0xF});
  expect_load(team, ".relaxed.sys.global.min.s32", kWord, words, {0xFFFFFFFA});
  expect_load(team, ".acquire.gpu.min.u32", kWord, words, {0x9});
  expect_load(team, ".weak.max.s32", kWord, words, {0xC});
  expect_load(team, ".and.b32", kWord, words, {0x8});
  expect_load(team, ".or.b32", kWord, words, {0xFFFFFFFF});
  expect_load(team, ".xor.b64", kLong, words, {0xFFFFFFFF});
  expect_load(team, ".add.u64", kLong, words, {0x10000000F});
  expect_load(team, ".max.s64", kLong, {{{~uint64_t{0}}, {5}, {3}}}, {5});
  // 1 + 2 + 0.5, and in the last f32, 1 - 2 + 4.
  expect_load(team, ".add.f64", kLong, {{{0x3FF0000000000000}, {0x4000000000000000}, {0x3FE0000000000000}}},
              {0x400C000000000000});
  expect_load(team, ".add.v4.f32", kWords,
              {{{0x3F800000, 0x3F80000000000000}, {0x40000000, 0xC000000000000000}, {0x3F000000, 0x4080000000000000}}},
              {0x40600000, 0x4040000000000000});
  // The low halves are 2048 + 1 + 1 and 256 + 1 + 1, where each 1 is lost to a narrow sum. The high ones are 1 - 2 + 4.
  const Replicas halves = {{{0x3C006800}, {0xC0003C00}, {0x44003C00}}};
  const Replicas bfloats = {{{0x3F804380}, {0xC0003F80}, {0x40803F80}}};
  expect_load(team, ".add.f16x2", kWord, halves, {0x42006800});
  expect_load(team, ".add.acc::f32.v2.f16", kHalves, halves, {0x42006801});
  expect_load(team, ".add.v2.bf16", kHalves, bfloats, {0x40404380});
  expect_load(team, ".add.acc::f32.v4.bf16x2", kWords, bfloats, {0x40404381});
  expect_load(team, ".min.f16x2", kWord, halves, {0xC0003C00});
  expect_load(team, ".max.bf16x2", kWord, bfloats, {0x40804380});

  expect_change(team, from_registers(".st.release.sys.b32", kWord), {7, 7}, words, {{{7}, {7}, {7}}});
  expect_change(team, from_registers(".st.v4.f32", kWords), {5, 6}, words, {{{5, 6}, {5, 6}, {5, 6}}});
  expect_change(team, from_registers(".red.add.u32", kWord), {7}, words, {{{0x13}, {1}, {0x10}}});
  expect_change(team, from_registers(".red.release.sys.max.s32", kWord), {10}, words, {{{0xC}, {10}, {10}}});
  expect_change(team, from_registers(".red.xor.b64", kLong), {1}, words, {{{0xD}, {0xFFFFFFFB}, {0x8}}});
  expect_change(team, from_registers(".red.add.f16x2", kWord), {0x3C004000}, halves,
                {{{0x40006801}, {0xBC004200}, {0x45004200}}});

  expect_change(team, from_shared("cp", ""), {5, 6}, words, {{{5, 6}, {5, 6}, {5, 6}}});
  expect_change(team, from_shared("cp.reduce", ".add.u64"), {6, 1}, words, {{{0x12, 1}, {0x100000000, 1}, {0xF, 1}}});
  expect_change(team, from_shared("cp.reduce", ".inc.u32"), {10}, words, {{{0}, {0}, {10}}});
  expect_change(team, from_shared("cp.reduce", ".min.bf16"), {0x40004000}, bfloats,
                {{{0x3F804000}, {0xC0003F80}, {0x40003F80}}});
  // Subnormal numbers are flushed in f32, and kept in f16.
  expect_change(team, from_shared("cp.reduce", ".add.f32"), {1}, {{{1}, {2}, {0x3F800000}}}, {{{0}, {0}, {0x3F800000}}});
  expect_change(team, from_shared("cp.reduce", ".add.noftz.f16"), {1}, {{{1}, {2}, {3}}}, {{{2}, {3}, {4}}});
}

static void check_blackwell_forms() {
  target = "sm_100a";
  const Team team;
  // From the low byte: 16 + 1 + 1 in e4m3 and 8 + 1 + 1 in e5m2, which lose each 1; then 1 - 2 + 4.
  const Replicas e4m3 = {{{0x3858}, {0xC038}, {0x4838}}};
  const Replicas e5m2 = {{{0x3C48}, {0xC03C}, {0x443C}}};
  expect_load(team, ".add.e4m3x4", kWord, e4m3, {0x4458});
  expect_load(team, ".add.acc::f16.v4.e4m3", kBytes, e4m3, {0x4459});
  expect_load(team, ".add.v2.e5m2x2", kHalves, e5m2, {0x4248});
  expect_load(team, ".add.acc::f16.v4.e5m2x4", kWords, e5m2, {0x4249});
  expect_load(team, ".min.v2.e4m3x2", kHalves, e4m3, {0xC038});
  expect_load(team, ".max.v4.e5m2", kBytes, e5m2, {0x4448});
  expect_change(team, from_registers(".st.v4.e4m3", kBytes), {0x01020304}, e5m2,
                {{{0x01020304}, {0x01020304}, {0x01020304}}});
  expect_change(team, from_shared("cp", ".cp_mask", ", 0x8001"), {0x1111, 0x2222000000000000}, e5m2,
                {{{0x3C11, 0x2200000000000000}, {0xC011, 0x2200000000000000}, {0x4411, 0x2200000000000000}}});
}

static void check_late_copy() {
  const Team team;
  const std::string body = R"(
    st.shared.v2.b64 [tile], {7, 7}; fence.proxy.async;
    multimem.cp.async.bulk.global.shared::cta.bulk_group [all], [tile], 16; cp.async.bulk.commit_group;
    ld.b64 d0, [own]; cp.async.bulk.wait_group 0; ld.b64 d1, [own]; st.v2.b64 [own+16], {d0, d1};)";
  EXPECT_DRIVER(run(0, body, team.all, team.own[0]));
  EXPECT(chunk_at(team.own[0] + 16) == Chunk{0, 7});
}

/// Each device brings one word for each thread, meets the others at a counter, and keeps the sums 1024 bytes on.
static std::string all_reduce_by(int rank, int ranks) {
  return R"(
    mad.wide.u32 d0, t, 4, own; mad.wide.u32 d1, t, 4, all; add.u32 r0, t, )" + std::to_string(100 * rank) + R"(;
    st.b32 [d0], r0;
    bar.sync 0;
    setp.ne.u32 p, t, 0;
    @p bra met;
    multimem.red.release.sys.add.u32 [all+4096], 1;
  wait:
    multimem.ld_reduce.acquire.sys.min.u32 r1, [all+4096];
    setp.lt.u32 p, r1, )" + std::to_string(ranks) + R"(;
    @p bra wait;
  met:
    bar.sync 0;
    multimem.ld_reduce.add.u32 r0, [d1];
    st.b32 [d0+1024], r0;)";
}

static void expect_sums(CUdeviceptr own, uint32_t ranks) {
  std::array<uint32_t, 64> sums{};
  EXPECT_DRIVER(cuMemcpyDtoH(&sums, own + 1024, sizeof sums));
  for (uint32_t t = 0; t < sums.size(); ++t) EXPECT(sums[t] == ranks * t + 100 * ranks * (ranks - 1) / 2);
}

static void check_all_reduce() {
  const Team team;
  for (int rank = 0; rank < kDevices; ++rank) {
    EXPECT_OK(cudaSetDevice(rank));
    EXPECT_DRIVER(cuMemsetD32(team.own[rank] + 4096, 0, 1));
    EXPECT_OK(cudaDeviceSynchronize());
  }
  for (int rank = 0; rank < kDevices; ++rank) launch(rank, all_reduce_by(rank, kDevices), team.all, team.own[rank], 64);
  for (int rank = 0; rank < kDevices; ++rank) EXPECT_OK(cudaSetDevice(rank)), expect_sums(team.own[rank], kDevices);
}

/// Sends the descriptor if it is one, and otherwise receives one.
static int pass_descriptor(int socket, int descriptor) {
  char byte = 0;
  iovec data = {&byte, 1};
  alignas(cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {};
  msghdr message = {nullptr, 0, &data, 1, control, sizeof control, 0};
  cmsghdr* const header = CMSG_FIRSTHDR(&message);
  *header = {CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  EXPECT((descriptor >= 0 ? sendmsg(socket, &message, 0) : recvmsg(socket, &message, 0)) == 1);
  std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
  return descriptor;
}

/// Each of two processes sees only its own device.
static void check_processes() {
  int sockets[2];
  EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, sockets) == 0);
  const int rank = fork() == 0 ? 1 : 0;
  close(sockets[1 - rank]);
  const auto meet = [&] {
    char byte = 0;
    EXPECT(write(sockets[rank], &byte, 1) == 1 && read(sockets[rank], &byte, 1) == 1);
  };
  setenv("CUDA_VISIBLE_DEVICES", rank == 0 ? "2" : "1", 1);
  EXPECT_OK(cudaSetDevice(0));
  Handle object = 0;
  if (int descriptor = -1; rank == 0) {
    object = new_object(2, kGranule, kDescriptor);
    EXPECT_DRIVER(cuMemExportToShareableHandle(&descriptor, object, kDescriptor, 0));
    pass_descriptor(sockets[rank], descriptor);
  } else {
    const intptr_t received = pass_descriptor(sockets[rank], descriptor);
    EXPECT_DRIVER(cuMemImportFromShareableHandle(&object, reinterpret_cast<void*>(received), kDescriptor));
  }
  EXPECT_DRIVER(cuMulticastAddDevice(object, 0));
  EXPECT(cuMulticastBindMem(object, 0, new_memory(0, kGranule), 0, kGranule, 0) == CUDA_ERROR_INVALID_VALUE);
  const CUdeviceptr own = map(new_memory(0, kGranule, kDescriptor), kGranule, {0});
  EXPECT_DRIVER(cuMulticastBindAddr(object, 0, own, kGranule, 0));
  meet();
  launch(0, all_reduce_by(rank, 2), map(object, kGranule, {0}), own, 64);
  expect_sums(own, 2);
  meet();
  if (rank == 1) std::_Exit(EXIT_SUCCESS);
  int status = -1;
  EXPECT(wait(&status) > 0 && status == 0);
}

static void check_calls() {
  int is_supported = 0;
  EXPECT_OK(cudaSetDevice(0));
  EXPECT_DRIVER(cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 2));
  EXPECT(is_supported == 1);
  Handle object = 0;
  for (const CUmulticastObjectProp& wrong : {CUmulticastObjectProp{4, kGranule}, {2, 4096}, {2, kGranule, 0, 1}})
    EXPECT(cuMulticastCreate(&object, &wrong) == CUDA_ERROR_INVALID_VALUE);
  object = new_object(2, 2 * kGranule);
  const Handle memory = new_memory(0, kGranule);
  EXPECT(cuMulticastAddDevice(memory, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMulticastAddDevice(object, kDevices) == CUDA_ERROR_INVALID_DEVICE);
  EXPECT_DRIVER(cuMulticastAddDevice(object, 0));
  EXPECT(cuMulticastAddDevice(object, 0) != CUDA_SUCCESS);
  // On a GPU this would block for ever.
  EXPECT(cuMulticastBindMem(object, 0, memory, 0, kGranule, 0) == CUDA_ERROR_ILLEGAL_STATE);
  EXPECT_DRIVER(cuMulticastAddDevice(object, 1));
  EXPECT(cuMulticastAddDevice(object, 2) != CUDA_SUCCESS);
  EXPECT(cuMulticastBindMem(object, 0, new_memory(2, kGranule), 0, kGranule, 0) != CUDA_SUCCESS);
  EXPECT(cuMulticastBindMem(object, 0, memory, 0, 2 * kGranule, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMulticastBindMem(object, 2 * kGranule, memory, 0, kGranule, 0) == CUDA_ERROR_INVALID_VALUE);
  EXPECT(cuMulticastBindMem(object, 4096, memory, 0, kGranule, 0) == CUDA_ERROR_INVALID_VALUE);

  // A copy crosses from one binding to the next. Those of device 0 are mapped only later, and device 1's is a pool's.
  const Handle next = new_memory(0, kGranule);
  CUdeviceptr pooled = 0;
  EXPECT_DRIVER(cuMulticastBindMem(object, 0, memory, 0, kGranule, 0));
  EXPECT(cuMulticastBindMem(object, 0, next, 0, kGranule, 0) != CUDA_SUCCESS);
  EXPECT_DRIVER(cuMulticastBindMem(object, kGranule, next, 0, kGranule, 0));
  EXPECT_OK(cudaSetDevice(1));
  EXPECT_DRIVER(cuMemAllocAsync(&pooled, 2 * kGranule, nullptr));
  EXPECT_DRIVER(cuMulticastBindAddr(object, 0, pooled, 2 * kGranule, 0));
  const std::string body = R"(
    st.shared.v2.b64 [tile], {1, 2}; st.shared.v2.b64 [tile+16], {3, 4}; fence.proxy.async;
    multimem.cp.async.bulk.global.shared::cta.bulk_group [all], [tile], 32;)";
  EXPECT_DRIVER(run(1, body, map(object, 2 * kGranule, {1}) + kGranule - 16));
  EXPECT(chunk_at(map(memory, kGranule, {0}) + kGranule - 16) == Chunk{1, 2});
  EXPECT(chunk_at(map(next, kGranule, {0})) == Chunk{3, 4});
  EXPECT(chunk_at(pooled + kGranule - 16) == Chunk{1, 2} && chunk_at(pooled + kGranule) == Chunk{3, 4});
}

static void check_misuse() {
  const Team team;
  const std::string store = "multimem.st.b32 [all], t;";
  EXPECT(run(0, store, team.own[0]) == CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT(run(0, "ld.global.b32 t, [all];", team.all) == CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT(run(0, store, team.all + 2) == CUDA_ERROR_MISALIGNED_ADDRESS);
  EXPECT(run(0, store, team.all + kGranule) == CUDA_ERROR_ILLEGAL_ADDRESS);
  allow(team.all, 2 * kGranule, 1, CU_MEM_ACCESS_FLAGS_PROT_READ);
  EXPECT(run(1, "multimem.ld_reduce.or.b32 t, [all];", team.all) == CUDA_SUCCESS);
  EXPECT(run(1, store, team.all) == CUDA_ERROR_ILLEGAL_ADDRESS);
  EXPECT(run(0, store, team.all) == CUDA_SUCCESS);
  EXPECT_DRIVER(cuMulticastUnbind(team.object, 2, 0, kGranule));
  EXPECT(run(0, store, team.all) == CUDA_ERROR_ILLEGAL_ADDRESS);
}

/// For the sanitizer: a race between the two kinds of address, and an undefined value that goes to every replica.
static void plant_bugs() {
  const Team team;
  run(1, "setp.eq.u32 p, t, 0; @p multimem.st.b32 [all], 1; @!p ld.b32 r0, [own]; @!p st.b32 [own+8], r0;", team.all,
      team.own[1], 2);
  run(1, R"(ld.shared.b32 r0, [tile]; st.b32 [own], r0; multimem.ld_reduce.add.u32 r1, [all]; st.b32 [own], 0;
            setp.eq.u32 p, r1, 5; @p bra done; st.b32 [own], 1; done: ret;)", team.all, team.own[1]);
}

static void check_unsupported() {
  int is_supported = 1;
  Handle object = 0;
  const CUmulticastObjectProp properties = {1, kGranule};
  EXPECT_DRIVER(cuInit(0));
  EXPECT_DRIVER(cuDeviceGetAttribute(&is_supported, CU_DEVICE_ATTRIBUTE_MULTICAST_SUPPORTED, 0));
  EXPECT(is_supported == 0 && cuMulticastCreate(&object, &properties) == CUDA_ERROR_NOT_SUPPORTED);
}

int main(int count, char** words) {
  const std::map<std::string, void (*)()> checks = {
      {"forms", check_forms},         {"blackwell-forms", check_blackwell_forms},
      {"late-copy", check_late_copy}, {"all-reduce", check_all_reduce},
      {"processes", check_processes}, {"calls", check_calls},
      {"misuse", check_misuse},       {"bugs", plant_bugs},
      {"unsupported", check_unsupported}};
  EXPECT(count == 2);
  checks.at(words[1])();
  std::puts("passed");
}
