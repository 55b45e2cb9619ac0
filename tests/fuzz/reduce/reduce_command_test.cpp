// `ptxrun reduce` against a driver with bugs, and the folder that it writes.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "fuzz/reduce/reproducer.h"
#include "fuzz/reduce/stored_launch.h"
#include "gpu/recording.h"
#include "interp/launch/case.h"
#include "support/text.h"
#include "tests/common/kernels.h"
#include "tests/common/shell.h"

namespace ptxrun::testing {
namespace {

namespace fs = std::filesystem;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const fs::path kCorpusFolder = fs::path(PTXRUN_SOURCE_DIR) / "corpus";

constexpr const char* kReduce = " ptxrun reduce k.ptx --block 32 --arg 'out=u32[32]:random' --driver \"$BUGGY\" ";
constexpr const char* kWrongCountBug = "BUG=replace BUG_OLD=popc BUG_NEW=clz BUG_LEVELS=234";
constexpr const char* kWithBug = " LD_PRELOAD=\"$BUGGY\" ";

class ReduceCommand : public ::testing::Test, public Scratch {
 protected:
  ReduceCommand() {
    write("k.ptx", kernel_with("mad.wide.u32 out, t, 4, out; ld.global.b32 r0, [out]; brev.b32 r1, r0;\n"
                               "popc.b32 r2, r1; add.u32 r3, r2, r0; st.global.b32 [out], r3;"));
  }

  nlohmann::json reduce(const std::string& bug, const std::string& flags = "") const {
    const Finished finished = run(bug + kReduce + "--json " + flags);
    EXPECT_EQ(finished.status, 0) << finished.err;
    return nlohmann::json::parse(finished.out);
  }

  void build(const std::string& source) const {
    const Finished finished = run(fmt::format(
        "drivers=$(dirname \"$DROPIN\") && {} -std=c++17 -Wall -Werror -isystem '{}' {} -o reproduce -L\"$drivers\" "
        "-Wl,-rpath,\"$drivers\" -lcuda",
        PTXRUN_HOST_COMPILER, PTXRUN_CUDA_INCLUDE, source));
    ASSERT_EQ(finished.status, 0) << finished.err;
  }
};

TEST_F(ReduceCommand, WritesAFolderThatStandsAlone) {
  const nlohmann::json result = reduce(kWrongCountBug);
  EXPECT_EQ(result["summary"], "miscompile from level 2");
  EXPECT_THAT(result["instructions"], ElementsAre("popc.b32 r, r"));
  ASSERT_EQ(run("rm k.ptx && mv reduced 'sent away'").status, 0);
  EXPECT_THAT(read("sent away/README.md"), HasSubstr("miscompile from level 2"));
  EXPECT_THAT(read("sent away/README.md"), HasSubstr("reduced.ptx:12"));
  EXPECT_THAT(read("sent away/versions.txt"), HasSubstr("ptxrun: "));
  EXPECT_NE(read("sent away/expected.txt"), read("sent away/actual.txt"));
  EXPECT_EQ(run(std::string(kWrongCountBug) + " ptxrun diff 'sent away' --driver \"$BUGGY\"").status, 1);
  EXPECT_EQ(run("ptxrun diff 'sent away' --driver \"$DROPIN\"").status, 0);

  build("'sent away/reproduce.cpp'");
  EXPECT_EQ(run("./reproduce").status, 0);
  const Finished wrong = run(std::string(kWrongCountBug) + kWithBug + "./reproduce");
  EXPECT_EQ(wrong.status, 1);
  EXPECT_THAT(wrong.out, HasSubstr("out0[0]: expected 0x"));
  EXPECT_EQ(run(std::string(kWrongCountBug) + kWithBug + "./reproduce 1 'sent away/reduced.ptx'").status, 0);
  EXPECT_EQ(run("./reproduce 4 missing.ptx").status, 2);
  EXPECT_EQ(run("./reproduce 'sent away/reduced.ptx'").status, 2);
  EXPECT_EQ(run(std::string("BUG=many_registers") + kWithBug + "./reproduce 0").status, 0);
  for (const char* bug : {"BUG=crash", "BUG=reject", "BUG=fault", "BUG=many_registers"})
    EXPECT_EQ(run(std::string(bug) + kWithBug + "./reproduce").status, 1) << bug;
}

TEST_F(ReduceCommand, NamesStayTextInTheReproducer) {
  Launch launch = launch_of(kernel_with("// )text\"; ?\?/ \xC3\xA9 \\\n st.global.u32 [out], 7;"));
  launch.files.front().name = "*/\n#error";
  launch.buffers.front().name = "%n\");\n#error \\";
  verify(launch);
  Outcome expected = Interpreter().run(launch);
  expected.buffers.front().front() ^= std::byte{1};
  write("reproduce.cpp", reduce::reproducer_for(launch, expected, {}));
  build("reproduce.cpp");
  EXPECT_THAT(run("./reproduce").out, HasSubstr(launch.buffers.front().name + "[0]: expected 0x"));
}

TEST_F(ReduceCommand, KeepsEachKindOfFailure) {
  for (const auto& [bug, verdict] : {std::pair("BUG=crash", "compiler crash"),
                                     {"BUG=reject", "rejection"},
                                     {"BUG=fault", "GPU fault"},
                                     {"BUG=replace BUG_OLD=popc BUG_NEW=clz", "all levels differ"}}) {
    const nlohmann::json result = reduce(std::string(bug) + " BUG_IF=popc");
    EXPECT_EQ(result["verdict"], verdict);
    EXPECT_THAT(result["instructions"], ElementsAre("popc.b32 r, r")) << bug;
  }
  EXPECT_EQ(run("ls reduced/reduced.toml reduced-4/reduced.toml").status, 0);
}

TEST_F(ReduceCommand, ShrinksARejectionThatNamesItsFile) {
  write("ptxas",
        "#!/bin/bash\ngrep -q popc ${!#} && echo \"ptxas ${!#}, line 3; error\" && exit 255\ncp ${!#} ${@: -2:1}");
  const nlohmann::json result = reduce("chmod +x ptxas;", "--ptxas ./ptxas");
  EXPECT_THAT(result["instructions"], ElementsAre("popc.b32 r, r"));
}

TEST_F(ReduceCommand, ReportsNoFailureThatDoesNotRepeat) {
  write("ptxas", "#!/bin/bash\n[ $1 = --version ] && exit\nmkdir once && kill -SEGV $$\ncp ${!#} ${@: -2:1}");
  const Finished finished = run(std::string("chmod +x ptxas;") + kReduce + "--ptxas ./ptxas");
  EXPECT_EQ(finished.status, 2);
  EXPECT_THAT(finished.err, HasSubstr("does not repeat"));
  EXPECT_FALSE(fs::exists(path_of("reduced/README.md")));
}

TEST_F(ReduceCommand, KeepsAHangWhenTimeRunsOut) {
  const nlohmann::json result = reduce("BUG=compiler_hang BUG_IF=popc", "--level 4 --timeout 0.3 --time 0.1");
  EXPECT_EQ(result["verdict"], "compiler hang");
  EXPECT_EQ(result["complete"], false);
}

TEST_F(ReduceCommand, SaysWhenThereIsNothingToReduce) {
  const Finished agrees = run(kReduce);
  EXPECT_EQ(agrees.status, 2);
  EXPECT_THAT(agrees.err, HasSubstr("nothing to reduce in k.ptx: the verdict is agreement"));
  EXPECT_EQ(run(std::string(kReduce) + "--grid 1 --kernel other").status, 2);
  EXPECT_EQ(run("ptxrun reduce \"$SOURCE/corpus/calls\" --driver \"$DROPIN\"").status, 2);
  EXPECT_EQ(run("ptxrun reduce \"$SOURCE/corpus/faults/misaligned.toml\" --driver \"$DROPIN\"").status, 2);
  EXPECT_EQ(run("ptxrun reduce \"$SOURCE/examples/saxpy.toml\" --driver ./none.so").status, 3);
  EXPECT_NE(run("ls reduced").status, 0);
}

TEST_F(ReduceCommand, OverwritesNothing) {
  const std::string before = read("k.ptx");
  EXPECT_EQ(run(std::string(kWrongCountBug) + kReduce + "--out .").status, 2);
  EXPECT_EQ(run(std::string(kWrongCountBug) + kReduce + "--out k.ptx").status, 2);
  EXPECT_EQ(read("k.ptx"), before);
}

TEST_F(ReduceCommand, StoresEveryKindOfArgument) {
  const fs::path folder(trim(run("pwd").out));
  for (const fs::path& path : cases_in(kCorpusFolder)) {
    const Launch launch = prepare(read_case(path));
    const Launch stored = prepare(read_case(reduce::store_launch(launch, folder, {})));
    // By name, because the buffers may come in another order.
    const auto describe = [](const Launch& each) {
      std::vector<uint64_t> contents;
      contents.reserve(each.buffers.size());
      for (const Buffer& buffer : each.buffers)
        contents.push_back(std::hash<std::string>()(buffer.name + std::string(as_text(buffer.data))) +
                           buffer.tolerance);
      const auto digest = [&](auto object) {
        StableHash hash;
        hash.add(contents[std::exchange(object.buffer, 0)]);
        object.add_to(hash);
        return bytes_holding(hash.value());
      };
      std::vector<Bytes> all =
          each.argument_bytes(contents, [&](const DeviceObject& object) { return std::visit(digest, object); });
      for (const Binding& binding : each.bindings) all.push_back(digest(binding.texture));
      return all;
    };
    EXPECT_EQ(describe(stored), describe(launch)) << path;
  }
}

class Reproducer : public ReduceCommand, public ::testing::WithParamInterface<const char*> {};

TEST_P(Reproducer, MakesTheLaunchAndNoticesAWrongResult) {
  Launch launch = prepare(read_case(kCorpusFolder / GetParam()));
  verify(launch);
  Outcome expected = Interpreter().run(launch);
  expected.globals.clear();
  // The program must find this one wrong byte and no other.
  expected.buffers.back().front() ^= std::byte{1};
  write("reproduce.cpp", reduce::reproducer_for(launch, expected, {}));
  build("reproduce.cpp");
  const Finished finished = run("./reproduce");
  EXPECT_THAT(finished.out, HasSubstr("REPRODUCED: 1 wrong at level 4")) << finished.err;
}

INSTANTIATE_TEST_SUITE_P(Corpus, Reproducer,
                         ::testing::Values("textures/references.toml", "textures/scene.toml",
                                           "clang/clang_multicast_gemm.toml", "clusters/grid_barrier.toml",
                                           "nvcc/structures.toml", "nvcc/print.toml", "nvcc/relocatable.toml",
                                           "../examples/list.toml"));

}  // namespace
}  // namespace ptxrun::testing
