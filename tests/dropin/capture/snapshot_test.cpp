// The writer of captured cases, on memory that the tests lay out.
#include <fmt/format.h>
#include <gmock/gmock.h>

#include "dropin/capture/case_folder.h"
#include "interp/compile.h"
#include "interp/loaded_program.h"
#include "support/files.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

namespace fs = std::filesystem;
using machine::GlobalMemory;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Words = std::vector<uint64_t>;

Bytes bytes_of(const Words& words) {
  const auto bytes = std::as_bytes(std::span(words));
  return {bytes.begin(), bytes.end()};
}

class Snapshot : public ::testing::Test, public Scratch {
 protected:
  Snapshot() { memory.addresses.use_unlikely_addresses(); }

  void load(const std::vector<std::string>& texts) {
    std::vector<PtxFile> files;
    files.reserve(texts.size());
    for (const std::string& text : texts) files.push_back({"in.ptx", text});
    program.emplace(compile(files), memory, ops::Options());
  }

  void put(uint64_t address, const Bytes& bytes) { std::ranges::copy(bytes, memory.region_near(address).at(address)); }

  uint64_t upload(const Bytes& bytes, GlobalMemory::Kind kind = GlobalMemory::Kind::kBuffer) {
    const uint64_t address = memory.allocate(bytes.size(), kind, "memory").value();
    put(address, bytes);
    return address;
  }

  uint64_t variable(size_t file, size_t number) const {
    return program->image().generic_address_of(program->program().modules()[file]->variables[number]);
  }

  /// Of kernel `k`, or the only one. Returns the text of the case.
  std::string store(const std::vector<Bytes>& arguments) {
    const ir::Function* const named = program->program().function_named("k");
    snapshot =
        capture::take_snapshot(program->image(), named != nullptr ? *named : *program->program().kernels().front(),
                               {{}, {}, 0, arguments}, memory);
    path = capture::CaseFolder(fs::path(trim(run("pwd").out)) / "cases").add(snapshot, "a\ntitle");
    return read_file(path);
  }

  /// What the last case prints, once it has agreed with our driver.
  std::string result(const std::string& buffer) const {
    const Finished finished = run(
        fmt::format("ptxrun diff {0} --driver \"$DROPIN\" >&2 && ptxrun run {0} --print '{1}'", path.string(), buffer));
    EXPECT_EQ(finished.status, 0) << finished.err;
    return finished.out;
  }

  GlobalMemory memory;
  std::optional<LoadedProgram> program;
  capture::Snapshot snapshot;
  fs::path path;
};

TEST_F(Snapshot, FollowsPointersThroughManyAllocationsAndNoFurther) {
  constexpr uint64_t kNodes = 3000;
  load(
      {kernel_with("ld.u64 d0, [out]; mov.u64 d2, 0;\n"
                   "next: ld.u64 d1, [d0+8]; add.u64 d2, d2, d1; ld.u64 d0, [d0]; setp.ne.u64 p, d0, 0; @p bra next;\n"
                   "st.u64 [out], d2;")});
  uint64_t head = 0;
  for (uint64_t i = 1; i <= kNodes; ++i) head = upload(bytes_of({0, head, i})) + 8;
  upload(bytes_of({head}));
  store({bytes_of({upload(bytes_of({head}))})});
  EXPECT_EQ(snapshot.launch.buffers.size(), kNodes + 1);
  EXPECT_THAT(snapshot.warnings, IsEmpty());
  EXPECT_EQ(result("arg0"), fmt::format("arg0 = [0x{:016x}]\n", kNodes * (kNodes + 1) / 2));
}

TEST_F(Snapshot, TellsEndPointersAndPackedOnesFromSmallNumbers) {
  load({std::string(kHeader) + ".entry k(.param .align 8 .b8 range[24]) {}"});
  Bytes packed(12);
  const uint64_t begin = upload(packed);
  put(begin + 3, bytes_of({begin - 4}));
  const std::string text = store({bytes_of({begin, begin + 12, uint64_t{4096} << 32})});
  EXPECT_THAT(text, HasSubstr("{&arg0_0, &arg0_0+12, b64:0x0000100000000000}"));
  EXPECT_THAT(text, HasSubstr("arg0_0+3=&arg0_0-4"));
  result("arg0_0");
}

TEST_F(Snapshot, KeepsTheAlignmentOfHostMemoryAndJoinsMappings) {
  load({kernel_with("ld.u32 r0, [out+64]; cvt.u32.u64 r1, out; and.b32 r1, r1, 255; st.v2.u32 [out], {r0, r1};")});
  const uint64_t start = memory.reserve(4096, 4096).value() + 8;
  for (const uint64_t offset : {0, 64}) {
    const auto owner = std::make_shared<Bytes>(64, std::byte(offset));
    memory.map(start + offset, {owner, owner->data()}, 64, GlobalMemory::Kind::kBuffer, "mapped");
  }
  EXPECT_THAT(store({bytes_of({start})}), HasSubstr("&arg0+8"));
  EXPECT_THAT(result("arg0"), HasSubstr("[0, 0, 1077952576, 8, 0,"));
}

TEST_F(Snapshot, TakesBitsForFloatsIfOnlyFloatArithmeticUsesThem) {
  for (const auto& [use, type] :
       {std::pair("add.f32 r1, r0, r0;", "f32"), {"add.s32 r1, r0, 1;", "b32"}, {"cvt.rn.f32.s32 r1, r0;", "b32"}}) {
    load({kernel_with(fmt::format("ld.b32 r0, [out]; {} st.b32 [out], r1;", use))});
    EXPECT_THAT(store({bytes_of({upload(Bytes(8))})}), HasSubstr(fmt::format("arg0={}[2]", type))) << use;
  }
}

TEST_F(Snapshot, KeepsOnlyWhatTheKernelNeedsOnItsOwnLines) {
  load({kernel_with(
      "call needed; ld.const.u32 r0, [table]; ld.global.u32 r1, [fixed]; st.global.u32 [out+4], r0;",
      ".const .u32 table; .global .u32 fixed = 5; .global .u32 idle;\n.func needless();\n.func needed() {}\n"
      ".func needless() { /* } */\n{ call needed; } }\n"
      ".visible .entry other() .pragma \"nounroll\"; {\ncall needless; }")});
  put(variable(0, 0), bytes_holding(7));
  const uint64_t buffer = upload(Bytes(4));
  memory.mark_unwritten(buffer);
  const std::string text = store({bytes_of({buffer})});
  EXPECT_THAT(text, HasSubstr("buffers = [\"arg0=u32[1]:undefined\"]\nvariables = [\"table=u32[1]:0x00000007\"]"));
  EXPECT_THAT(snapshot.launch.files.front().text, Not(HasSubstr("needless")));
  EXPECT_THAT(run("ptxrun run cases").err, HasSubstr(".ptx:13: out of bounds"));
}

TEST_F(Snapshot, TellsApartStaticVariablesOfOneName) {
  load({kernel_with("call (r0), other; ld.global.u32 r1, [x]; st.global.v2.u32 [out], {r0, r1};",
                    ".global .u32 x; .extern .func (.reg .b32 r) other();"),
        std::string(kHeader) + ".global .u32 x; .visible .func (.reg .b32 r) other() { ld.global.u32 r, [x]; }"});
  put(variable(0, 0), bytes_holding(11));
  put(variable(1, 0), bytes_holding(22));
  store({bytes_of({upload(Bytes(8))})});
  EXPECT_EQ(result("arg0"), "arg0 = [22, 11]\n");
}

TEST_F(Snapshot, RenamesAStaticVariableButNotTheInstructionOfItsName) {
  load({kernel_with("ld.global.u32 r0, [min]; min.u32 r0, r0, 7; st.global.u32 [out], r0;", ".global .u32 min;"),
        std::string(kHeader) + ".global .u32 min;"});
  put(variable(0, 0), bytes_holding(11));
  store({bytes_of({upload(Bytes(4))})});
  EXPECT_EQ(result("arg0"), "arg0 = [7]\n");
}

TEST_F(Snapshot, FindsTexturesAndTensorMapsInsideBuffers) {
  load({kernel_with("ld.u64 d0, [out+128]; tex.1d.v4.u32.s32 {r0, r1, r2, r3}, [d0, {1}]; st.u32 [out+136], r0;")});
  const uint64_t texels = upload(Bytes(1024));
  put(texels + 512 + 2, bytes_holding(uint16_t{0x1234}));
  texture::Descriptor texture;
  texture.address = texels + 512;
  texture.image = {
      .element = {texture::Element::Kind::kUnsigned, 16}, .memory = texture::Image::Memory::kLinear, .size = {8}};
  const isa::TensorMap map{.address = texels + 16, .sizes = {64, 1, 1, 1, 1}, .box = {16, 1, 1, 1, 1}};
  const uint64_t holder = upload(Bytes(144));
  put(holder, bytes_holding(map.encode()));
  put(holder + 128, bytes_of({upload(bytes_holding(texture), GlobalMemory::Kind::kReadOnly)}));
  const std::string text = store({bytes_of({holder})});
  EXPECT_THAT(text, HasSubstr("arg0+0=tensormap(mem1, size=64, steps=1, box=16, type=u8, offset=16)"));
  EXPECT_THAT(text, HasSubstr("arg0+128=texture(mem1, size=8, channels=1, type=u16, offset=512, memory=linear"));
  EXPECT_THAT(result("arg0"), HasSubstr("0x00000000, 0x00001234, 0x00000000]"));
}

TEST_F(Snapshot, LeavesVirtualTablesToTheirInitializers) {
  load(
      {kernel_with("ld.u64 d0, [out]; ld.u64 d0, [d0]; get: .callprototype (.reg .b32 r) _ (); call (r0), d0, get;\n"
                   "st.u32 [out+8], r0;",
                   ".func (.reg .b32 r) f() { mov.u32 r, 7; } .global .u64 table[2] = {0, f};")});
  EXPECT_THAT(store({bytes_of({upload(bytes_of({variable(0, 0) + 8, 0}))})}), HasSubstr("table=b64[0]"));
  EXPECT_THAT(snapshot.warnings, IsEmpty());
  EXPECT_THAT(result("arg0"), HasSubstr("0x0000000000000007]"));
}

TEST_F(Snapshot, WarnsOfWhatACaseCannotHold) {
  load({kernel_with(
      ".global .u32 calls; ld.global.u32 r0, [calls]; mov.u64 d0, f; ld.u64 d0, [out]; ld.u64 d1, [out+8];\n"
      "plain: .callprototype _ (); call d0, plain; call free, (d1);",
      ".func f() {} .extern .func free(.reg .b64 block);")});
  const ir::Program& linked = program->program();
  put(program->image().address_of(
          *std::ranges::find(linked.function_named("k")->variables, "calls", &ir::Variable::name)),
      bytes_holding(1));
  const uint64_t function = program->image().address_of(*linked.function_named("f"));
  const std::string text =
      store({bytes_of({upload(bytes_of({function, upload(Bytes(4), GlobalMemory::Kind::kHeap)}))})});
  EXPECT_THAT(snapshot.warnings, ElementsAre(HasSubstr("'calls' is declared inside a function"),
                                             HasSubstr("calls through pointers"), HasSubstr("cannot free")));
  EXPECT_THAT(text, HasSubstr("# a?title\n# warning: variable 'calls'"));

  const uint64_t freed = upload(Bytes(4));
  memory.free(freed, GlobalMemory::Kind::kBuffer);
  EXPECT_THAT(store({bytes_of({freed})}), HasSubstr("# warning: argument 1 may be a pointer"));
}

TEST_F(Snapshot, SharesDataBetweenCasesAndOverwritesNone) {
  load({std::string(kHeader) + ".entry __nv_static_6__ab_cu__ZN5space4fillIiLi3EEEvPT_(.param .u64 a) {}"});
  capture::CaseFolder earlier(fs::path(trim(run("pwd").out)) / "cases");
  for (int i = 0; i < 2; ++i) store({bytes_of({upload(Bytes(4096, std::byte{1}))})});
  earlier.add(snapshot, "");
  EXPECT_EQ(run("cd cases && ls *.toml && ls data | cut -d. -f2 | sort").out,
            "0001-fill.toml\n0002-fill.toml\n0003-fill.toml\nbin\nptx\n");
}

}  // namespace
}  // namespace ptxrun::testing
