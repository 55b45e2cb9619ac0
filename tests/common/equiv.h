// Writes two versions of some code, and compares them with the ptxrun command.
#pragma once

#include <nlohmann/json.hpp>

#include "tests/common/commands.h"

namespace ptxrun::testing {

class EquivTest : public CommandTest {
 protected:
  using Json = nlohmann::json;

  /// Writes a.ptx and b.ptx. Each is `head`, and then a body that has registers of each size.
  void write_pair(const std::string& head, const std::string& a, const std::string& b) const {
    write_side("a.ptx", head, a);
    write_side("b.ptx", head, b);
  }

  void write_side(const std::string& file, const std::string& head, const std::string& body) const {
    write(file, ".version 8.0\n.target sm_90\n.address_size 64\n" + head +
                    " {\n.reg .pred p, q; .reg .b16 h, i; .reg .b32 s, t, u; .reg .b64 v, w;\n" + body + "\nret;\n}\n");
  }

  Json report_of(const std::string& flags, int status, const std::string& files = "a.ptx b.ptx") const {
    const Finished finished = run("ptxrun equiv --json " + files + " " + flags);
    EXPECT_EQ(finished.status, status) << flags << '\n' << finished.out << finished.err;
    return Json::parse(finished.out);
  }

  /// Also checks that its command shows the same results at once.
  Json counterexample_of(const std::string& flags = "", const std::string& files = "a.ptx b.ptx") const {
    Json found = report_of(flags, 1, files).at("counterexample");
    const Finished finished = run(found.at("command").get<std::string>() + " --json");
    EXPECT_EQ(finished.status, 1) << found["command"] << finished.err;
    const Json again = Json::parse(finished.out);
    EXPECT_EQ(again.at("tried"), 1) << found["command"];
    for (const char* key : {"inputs", "a", "b"}) EXPECT_EQ(again.at("counterexample").at(key), found[key]);
    return found;
  }

  static Json input_in(const Json& found, const std::string& name) { return found.at("inputs").at(name).at("values"); }
  static std::string notes_in(const Json& report) { return report.at("notes").dump(); }
};

}  // namespace ptxrun::testing
