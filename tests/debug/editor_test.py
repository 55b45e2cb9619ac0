"""Drives `ptxrun debug --dap` with debugpy's client, and checks each message against the protocol's schema.

Usage: editor_test.py PTXRUN [unittest's arguments]
"""

import base64
import json
import queue
import shutil
import struct
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from typing import Any

try:
    import debugpy
    import jsonschema
    from debugpy.common import messaging
except ImportError as error:
    print(f"skipped: {error}")
    sys.exit(77)

PTXRUN = sys.argv.pop(1)
ROOT = Path(__file__).resolve().parents[2]
SCHEMA_FILE = Path(debugpy.__file__).parent / "_vendored/pydevd/_pydevd_bundle/_debug_adapter/debugProtocol.json"
DEFINITIONS = json.loads(SCHEMA_FILE.read_text())["definitions"]
PATIENCE = 60
Json = dict[str, Any]

# Each thread stores twice its number, and thread 33 also prints. A non-zero `mode` adds a race, a fault or a hang.
KERNEL = """\
.version 8.3
.target sm_90
.address_size 64
.file 1 "/elsewhere/twice.cu"
.extern .func (.param .b32 count) vprintf(.param .b64 text, .param .b64 values);
.global .b8 hello[4] = {104, 105, 10, 0};
.func (.reg .u32 result) twice(.reg .u32 n) {
  .loc 1 2 0
  add.u32 result, n, n;
  ret;
}
.entry k(.param .u64 buffer, .param .u32 mode) {
  .reg .u32 t, r, m; .reg .u64 at, text; .reg .pred p; .reg .v2 .f32 v; .shared .u32 tile[64];
  .loc 1 5 0
  mov.u32 t, %tid.x;
  mov.v2.f32 v, {1.5, -2.0};
  .loc 1 6 0
  call (r), twice, (t);
  st.shared.u32 tile[t], r;
  .loc 1 7 0
  ld.param.u64 at, [buffer];
  mad.wide.u32 at, t, 4, at;
  st.global.u32 [at], r;
  ld.param.u32 m, [mode];
  setp.eq.u32 p, m, 1; @p st.shared.u32 [tile], t;
  setp.eq.u32 p, m, 2; @p st.global.u32 [at+1000], r;
  SPIN: setp.eq.u32 p, m, 3; @p bra SPIN;
  setp.ne.u32 p, t, 33; @p ret;
  cvta.global.u64 text, hello; call (r), vprintf, (text, 0);
  ret;
}
"""


def line_of(text: str) -> int:
    return next(number for number, line in enumerate(KERNEL.splitlines(), 1) if text in line)


def check_schema(message: Json) -> None:
    name = message.get("event") or message["command"]
    definition = name[:1].upper() + name[1:] + message["type"].capitalize()
    if message.get("success") is False:
        definition = "ErrorResponse"
    jsonschema.Draft4Validator({"$ref": f"#/definitions/{definition}", "definitions": DEFINITIONS}).validate(message)


class EditorTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="with space "))).resolve()
        self.ptx = self.folder / "twice.ptx"
        self.ptx.write_text(KERNEL)
        self.thread = 1
        (self.folder / "twice.cu").write_text("\n" * 8)

    def connect(self, *words: str) -> None:
        """Starts the adapter as the VS Code extension says to."""
        debugger = json.loads((ROOT / "debug/editors/vscode/package.json").read_text())["contributes"]["debuggers"][0]
        self.process = subprocess.Popen(
            [PTXRUN, *debugger["args"], *words], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
        )
        self.addCleanup(self.process.wait)
        self.addCleanup(self.process.kill)
        self.events: queue.Queue[Json] = queue.Queue()
        self.received: list[Json] = []
        stream = messaging.JsonIOStream.from_process(self.process)
        read_json = stream.read_json

        def read_and_keep(decoder: object) -> object:
            message = read_json(decoder)
            self.received.append(json.loads(json.dumps(message)))
            if message["type"] == "event":
                self.events.put(self.received[-1])
            return message

        stream.read_json = read_and_keep
        self.channel = messaging.JsonMessageChannel(stream, self)
        self.channel.start()
        self.addCleanup(self.leave)
        self.assertTrue(self.ask("initialize", adapterID="ptxrun", supportsInvalidatedEvent=True)["supportsStepBack"])
        self.wait_for("initialized")

    def event(self, event: object) -> None:
        """The channel's handler: read_and_keep has queued it already."""

    def leave(self) -> None:
        self.ask("disconnect")
        self.assertEqual(self.process.wait(PATIENCE), 0)
        for each in self.received:
            check_schema(each)

    def ask(self, command: str, **arguments: object) -> Json:
        return dict(self.channel.request(command, arguments) or {})

    def refusal(self, command: str, **arguments: object) -> str:
        with self.assertRaises(messaging.MessageHandlingError) as refused:
            self.ask(command, **arguments)
        return str(refused.exception)

    def wait_for(self, name: str) -> Json:
        while (event := self.events.get(timeout=PATIENCE))["event"] != name:
            self.assertNotIn(event["event"], ("stopped", "terminated"), f"{event} came before {name}")
        return dict(event["body"])

    def output(self, category: str) -> str:
        bodies = [each["body"] for each in self.received if each.get("event") == "output"]
        return "".join(body["output"] for body in bodies if body["category"] == category)

    def launch(self, mode: int = 0, grid: int = 1, **settings: object) -> None:
        self.connect()
        words = ["--grid", str(grid), "--block", "40", "--arg", "y=u32[40]", "--arg", f"u32:{mode}"]
        self.ask("launch", program="twice.ptx", cwd=str(self.folder), args=words, **settings)

    def break_at(self, *breakpoints: Json, file: str = "twice.ptx") -> list[Json]:
        source = {"path": str(self.folder / file)}
        return list(self.ask("setBreakpoints", source=source, breakpoints=breakpoints)["breakpoints"])

    def move(self, command: str, reason: str = "step") -> tuple[str, int]:
        """Gives the file and line where it stops."""
        self.ask(command, threadId=self.thread)
        return self.stop(reason)

    def stop(self, reason: str) -> tuple[str, int]:
        self.stopped = self.wait_for("stopped")
        self.assertEqual(self.stopped["reason"], reason)
        self.thread = self.stopped["threadId"]
        self.frames = self.ask("stackTrace", threadId=self.thread)["stackFrames"]
        path = Path(self.frames[0]["source"]["path"])
        self.assertEqual(path.parent, self.folder)
        return path.name, self.frames[0]["line"]

    def evaluate(self, expression: str, context: str = "watch", frame: int = 0) -> Json:
        return self.ask("evaluate", expression=expression, context=context, frameId=self.frames[frame]["id"])

    def value(self, expression: str, context: str = "watch", frame: int = 0) -> str:
        return str(self.evaluate(expression, context, frame)["result"])

    def children(self, parent: Json, **page: int) -> dict[str, Json]:
        variables = self.ask("variables", variablesReference=parent["variablesReference"], **page)["variables"]
        return {each["name"]: each for each in variables}

    def scope(self, name: str) -> Json:
        scopes: list[Json] = self.ask("scopes", frameId=self.frames[0]["id"])["scopes"]
        return next(each for each in scopes if each["name"] == name)

    def test_steps_forward_and_backward(self) -> None:
        self.launch()
        placed = self.break_at({"line": line_of(".loc 1 6"), "condition": "t == 35"}, {"line": 999})
        self.assertEqual([(each["verified"], each.get("line")) for each in placed], [(True, 18), (False, None)])
        self.assertEqual(self.move("configurationDone", "breakpoint"), ("twice.ptx", line_of("call (r), twice")))
        self.assertEqual((self.thread, self.stopped["hitBreakpointIds"]), (36, [placed[0]["id"]]))
        threads = self.ask("threads")["threads"]
        self.assertEqual([each["id"] for each in threads], [1, *range(33, 41)])
        self.assertEqual(threads[4]["name"], "block (0,0,0), thread (35,0,0): warp 1, lane 3")

        self.assertEqual(self.move("stepIn")[1], line_of("add.u32"))
        self.assertEqual([each["name"] for each in self.frames], ["twice (twice.cu:2)", "k (twice.cu:6)"])
        self.assertEqual((self.value("n", "hover"), self.value("t + 1", frame=1)), ("35", "36"))
        self.assertEqual(self.move("stepOut")[1], line_of("tile[t]"))
        self.move("next")
        self.assertEqual(self.value("tile[35]"), "70")
        self.assertEqual(self.move("stepBack")[1], line_of("tile[t]"))
        self.assertEqual(self.value("tile[35]"), "0")
        self.assertEqual(self.move("reverseContinue", "breakpoint")[1], line_of("call (r), twice"))
        self.assertEqual(self.move("reverseContinue", "entry")[1], line_of("%tid.x"))

        self.break_at()
        self.ask("continue", threadId=self.thread)
        self.assertEqual(self.wait_for("exited")["exitCode"], 0)
        self.wait_for("terminated")
        self.assertEqual(self.output("stdout"), "hi\n")

    def test_follows_source_lines_from_a_breakpoint_in_the_source(self) -> None:
        self.launch(grid=3)
        self.break_at({"line": 5, "hitCondition": "3"}, {"line": 2, "logMessage": "{block}: {/x 26}"}, file="twice.cu")
        self.assertEqual(self.move("configurationDone", "breakpoint"), ("twice.cu", 5))
        self.assertEqual((self.thread, self.output("console")), (81, "0: 0x1a\n1: 0x1a\n"))
        self.ask("setFunctionBreakpoints", breakpoints=[{"name": "SPIN"}])
        self.assertEqual(self.move("next"), ("twice.cu", 6))
        self.assertEqual(self.move("continue", "function breakpoint"), ("twice.cu", 7))

    def test_shows_and_changes_variables(self) -> None:
        self.launch(stopAtEnd=True)
        self.break_at({"line": line_of("[at], r")})
        self.move("configurationDone", "breakpoint")
        registers = self.children(self.scope("Registers"))
        self.assertEqual(self.children(registers["v"])["y"]["value"], "-2")
        self.assertEqual(self.children(registers["r"])["lane 31"]["value"], "62")
        self.assertEqual(self.children(self.scope("Parameters"))["mode"]["value"], "0")
        self.assertEqual(list(self.children(self.scope("Warp"))), ["lanes 0-31"])
        self.assertEqual(self.children(self.scope("Special registers"))["%ntid"]["value"], "{40, 1, 1}")
        tile = self.children(self.scope("Local and shared"))["tile"]
        self.assertEqual(tile["indexedVariables"], 64)
        self.assertEqual([each["value"] for each in self.children(tile, start=38, count=3).values()], ["76", "78", "0"])
        read = self.ask("readMemory", memoryReference=tile["memoryReference"], offset=4, count=300)
        self.assertEqual(base64.b64decode(read["data"]), struct.pack("63I", *range(2, 80, 2), *[0] * 24))
        self.assertEqual(read["unreadableBytes"], 48)

        lanes = registers["r"]["variablesReference"]
        self.assertEqual(self.ask("setVariable", variablesReference=lanes, name="lane 1", value="t+8")["value"], "8")
        self.assertIn("not fit", self.refusal("setVariable", variablesReference=lanes, name="lane 1", value=str(2**40)))
        self.ask("setExpression", expression="r", value="7", frameId=self.frames[0]["id"])
        self.move("continue", "pause")
        self.assertRegex(self.children(self.scope("Buffers and globals"))["y"]["value"], r"^\{7, 8, 4, 6, ")
        self.assertIn("at this stop", self.refusal("variables", variablesReference=lanes))

    @unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
    def test_shows_and_changes_the_variables_of_the_source(self) -> None:
        for name in "records.cu", "prelude.h":
            shutil.copy(Path(__file__).parent / "programs" / name, self.folder)
        self.connect()
        words = ["-Xnvcc", "-G", "--block", "4", "--arg", "s32[4]", "--arg", "s32:5"]
        self.ask("launch", program="records.cu", cwd=str(self.folder), args=words)
        self.break_at({"line": 34, "condition": "copy.x == 2"}, file="records.cu")
        self.assertEqual(self.move("configurationDone", "breakpoint"), ("records.cu", 34))
        self.assertEqual(self.children(self.scope("Arguments"))["n"]["value"], "5")
        local = self.children(self.scope("Locals"))
        self.assertEqual(self.children(local["tid"])["lane 3"]["value"], "3")
        corner = self.children(self.children(local["shape"])["corners"])["[1]"]
        self.assertEqual((corner["type"], corner["value"]), ("Point", "{x = 2, y = -0.25}"))
        self.ask("setVariable", variablesReference=corner["variablesReference"], name="y", value="8")
        self.assertEqual(self.value("shape.corners[1].y * n"), "40")

    def test_shows_tensor_memory_while_it_is_allocated(self) -> None:
        example = Path(__file__).parents[2] / "examples" / "tensor_memory.ptx"
        (self.folder / example.name).write_text(example.read_text())
        self.connect()
        words = ["--gpu", "b200", "--block", "128", "--arg", "u32[256]"]
        self.ask("launch", program=example.name, cwd=str(self.folder), args=words)
        self.break_at({"line": 13}, {"line": 44}, file=example.name)
        self.move("configurationDone", "breakpoint")
        self.assertRaises(StopIteration, self.scope, "Tensor memory")
        self.move("continue", "breakpoint")
        lane = self.children(self.scope("Tensor memory"))["lane 5, columns 0-31"]
        self.assertNotIn("memoryReference", lane)
        self.assertEqual(self.children(lane)["[3]"]["value"], str(32 * 5 * 3))
        self.ask("setVariable", variablesReference=lane["variablesReference"], name="[3]", value="7")
        self.assertEqual(self.value("tmem(5, 3)"), "7")

    def test_stops_where_data_changes(self) -> None:
        self.launch(stopOnEntry=True)
        self.move("configurationDone", "entry")
        y = self.children(self.scope("Buffers and globals"))["y"]
        info = self.ask("dataBreakpointInfo", variablesReference=y["variablesReference"], name="[34]")
        self.assertIsNone(self.ask("dataBreakpointInfo", name="1 + 1")["dataId"])
        self.ask("setDataBreakpoints", breakpoints=[{"dataId": info["dataId"], "accessType": "write"}])
        self.assertEqual(self.move("continue", "data breakpoint")[1], line_of("[mode]"))
        self.assertEqual(self.thread, 35)
        self.assertIn("New value = 68", self.output("console"))

    def test_takes_commands_in_the_console(self) -> None:
        self.launch(stopOnEntry=True)
        self.move("configurationDone", "entry")
        self.assertEqual(self.value("p/x 255", "repl"), "$1 = 0xff")
        self.assertEqual(self.value("%ntid.x * 2", "repl"), "80")
        self.evaluate("y[1] = 5", "repl")
        self.wait_for("invalidated")
        self.evaluate("next 3", "repl")
        self.assertEqual(self.stop("step")[1], line_of("tile[t]"))
        self.evaluate("thread 7", "repl")
        self.stop("step")
        self.assertEqual((self.thread, self.value("r")), (8, "14"))
        self.assertIn("add.u32 result, n, n", self.value("why r", "repl"))
        self.assertEqual(self.ask("completions", text="p til", column=6)["targets"], [{"label": "tile", "length": 3}])

    def test_stops_at_a_fault_and_ends_when_it_recurs(self) -> None:
        self.launch(mode=2)
        self.assertEqual(self.move("configurationDone", "exception")[1], line_of("at+1000"))
        self.assertIn("past the end of buffer 'y'", self.ask("exceptionInfo", threadId=self.thread)["description"])
        self.ask("continue", threadId=self.thread)
        self.assertEqual(self.wait_for("exited")["exitCode"], 1)

    def test_stops_at_a_race_if_asked(self) -> None:
        self.launch(mode=1)
        self.ask("setExceptionBreakpoints", filters=["sanitizer"])
        self.assertEqual(self.move("configurationDone", "exception")[1], line_of("[tile], t"))
        self.assertEqual(self.ask("exceptionInfo", threadId=self.thread)["exceptionId"], "sanitizer")

    def test_answers_while_running_then_pauses_and_restarts(self) -> None:
        self.launch(mode=3)
        self.ask("configurationDone")
        self.assertEqual(len(self.ask("threads")["threads"]), 33)
        self.assertEqual(self.move("pause", "pause")[1], line_of("SPIN:"))
        self.ask("continue", threadId=1)
        self.break_at({"line": line_of("SPIN:")})
        self.stop("breakpoint")

        self.ptx.write_text(KERNEL.replace("n, n;", "n, 100;"))
        self.move("restart", "breakpoint")
        self.assertEqual(self.value("r"), "100")
        self.break_at()
        self.ask("continue", threadId=1)
        self.ask("terminate")
        self.wait_for("terminated")

    def test_takes_the_launch_from_the_command_line_and_breakpoints_before_it(self) -> None:
        self.connect(str(self.ptx), "--block", "2", "--arg", "y=u32[2]", "--arg", "u32:0")
        self.assertFalse(self.break_at({"line": line_of("add.u32")})[0]["verified"])
        self.ask("configurationDone")
        self.ask("launch")
        self.assertTrue(self.wait_for("breakpoint")["breakpoint"]["verified"])
        self.assertEqual(self.stop("breakpoint")[1], line_of("add.u32"))

    def test_refuses_bad_requests_and_carries_on(self) -> None:
        self.connect()
        self.assertIn("no kernel has been launched", self.refusal("stackTrace", threadId=1))
        self.assertIn("'program'", self.refusal("launch"))
        self.assertIn("missing.ptx", self.refusal("launch", program="missing.ptx"))
        self.assertIn("--bogus", self.refusal("launch", program=str(self.ptx), args=["--bogus"]))
        self.assertIn("mistakes.ptx:", self.refusal("launch", program=str(ROOT / "examples/mistakes.ptx")))
        self.ask("launch", program=str(self.ptx), args=["--arg", "u32[1]", "--arg", "u32:0"], stopOnEntry=True)
        self.move("configurationDone", "entry")
        self.assertIn("does not support", self.refusal("goto"))
        self.assertIn("bad arguments", self.refusal("stackTrace", threadId="one"))
        self.assertIn("no thread 2", self.refusal("next", threadId=2))
        self.assertIn("no call", self.refusal("stepOut", threadId=1))
        self.assertIn("did you mean 'tile'", self.refusal("evaluate", expression="tyle"))
        self.assertIn("'=' assigns", self.refusal("evaluate", expression="t = 1", context="hover"))
        self.assertIn("no 'nobody'", self.break_at({"line": 18, "condition": "nobody"})[0]["message"])
        self.assertEqual(self.move("next")[1], line_of("mov.v2"))

    def test_answers_malformed_messages(self) -> None:
        bodies = [b"{", b"[1]", b'{"seq": 1}', b"[" * 100_000, b'{"seq":2,"type":"request","command":"threads"}']
        framed = b"".join(b"content-length: %d\r\n\r\n%s" % (len(body), body) for body in bodies) + b"Size: 1\r\n\r\n"
        done = subprocess.run([PTXRUN, "debug", "--dap"], input=framed, capture_output=True, check=True)
        answers = [json.loads(part.split(b"\r\n\r\n")[1]) for part in done.stdout.split(b"Content-Length: ")[1:]]
        self.assertEqual([each["success"] for each in answers], [False] * 4 + [True, False])


if __name__ == "__main__":
    unittest.main()
