"""Writes pages with --report, and uses them in headless Chromium as a person would.

Usage: page_test.py PTXRUN BUGGY_DRIVER MOCK_CUPTI [unittest's arguments]
"""

import os
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from browser import PROGRAM, Browser

PTXRUN, BUGGY_DRIVER, MOCK_CUPTI = (str(Path(sys.argv.pop(1)).resolve()) for _ in range(3))
EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
WATCHED = Path(PTXRUN).parents[1] / "tests/dropin/programs/watched"
HEADER = ".version 8.3\n.target sm_90\n.address_size 64\n"

SOURCE = """\
__global__ void strided(unsigned* out, unsigned stride) {
  unsigned i = threadIdx.x * stride;
  unsigned v = tile[i];
  uint2 pair = pairs[i];
  if (threadIdx.x < 8)
    v += 1;
  if (stride == 99)
    tile[0] = threadIdx.x;
  atomicAdd(&out[i], v);
}
"""
KERNEL = f"""{HEADER}\
.file 1 "k.cu"
.file 2 "/usr/local/cuda/include/atomics.h"
.entry _Z7stridedPjj(.param .u64 out, .param .u32 stride) {{
  .reg .u32 t, s, i, v, at; .reg .u64 to, pair; .reg .pred p; .shared .align 8 .b8 tile[32768];
  .loc 1 2 0
  mov.u32 t, %tid.x;
  ld.param.u32 s, [stride];
  mul.lo.u32 i, t, s;
  .loc 1 3 0
  mov.u32 at, tile; mad.lo.u32 at, i, 4, at;
  ld.shared.u32 v, [at];
  .loc 1 4 0
  mad.lo.u32 at, i, 4, at;
  ld.shared.u64 pair, [at];
  ld.shared.u32 v, [tile];
  .loc 1 5 0
  setp.ge.u32 p, t, 8;
  @p bra JOIN;
  .loc 1 6 0
  add.u32 v, v, 1;
JOIN:
  .loc 1 7 0
  setp.ne.u32 p, s, 99;
  @p bra END;
  .loc 1 8 0
  st.shared.u32 [tile], t;
END:
  .loc 1 9 0
  ld.param.u64 to, [out];
  mad.wide.u32 to, i, 4, to;
  .loc 2 700 0, function_name NAME, inlined_at 1 9 0
  red.global.add.u32 [to], v;
}}
.section .debug_str {{ NAME: .b8 97, 100, 100, 0 }}
"""
# Element i gets 1000 + i. The driver's bug adds 7 more where i % period lies in [low, high).
FILLER = f"""{HEADER}\
.file 1 "fill.cu"
.entry fill(.param .u64 out, .param .u32 period, .param .u32 low, .param .u32 high) {{
  .reg .u32 i, v, n, r; .reg .u64 to; .reg .pred p;
  .loc 1 1 0
  mov.u32 i, %ctaid.x; mov.u32 n, %ntid.x; mov.u32 r, %tid.x; mad.lo.u32 i, i, n, r;
  ld.param.u32 n, [period]; rem.u32 r, i, n;
  ld.param.u32 n, [low]; setp.ge.u32 p, r, n;
  ld.param.u32 n, [high]; setp.lt.and.u32 p, r, n, p;
  .loc 1 2 0
  selp.u32 v, 0x3E8, 1000, p;
  .loc 1 3 0
  add.u32 v, v, i;
  ld.param.u64 to, [out]; mad.wide.u32 to, i, 4, to;
  st.global.u32 [to], v;
}}
"""
MISCOMPILING = {"BUG": "replace", "BUG_OLD": "0x3E8", "BUG_NEW": "0x3EF", "BUG_LEVELS": "234"}
CHOSEN_LINE = "#source [aria-selected=true]"
CHOSEN_ROW = "#ptx [aria-selected=true]"
needs_nvcc = unittest.skipUnless(shutil.which("nvcc"), "there is no nvcc")
browser: Browser


def setUpModule():
    global browser
    browser = Browser()
    unittest.addModuleCleanup(browser.close)


class PageTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        self.page = self.folder / "page.html"
        self.write("k.cu", SOURCE)
        self.write("k.ptx", KERNEL)

    def tearDown(self):
        self.assertEqual(browser.complaints(), [])

    def write(self, name, content):
        (self.folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())

    def ptxrun(self, *words, status=0, env=None):
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.folder / "cache"), **(env or {})}
        done = subprocess.run([PTXRUN, *words], cwd=self.folder, env=environment, capture_output=True)
        self.assertEqual(done.returncode, status, done.stdout + done.stderr)
        return done

    def report(self, command, *words, status=0, env=None):
        self.ptxrun(command, "--report", self.page.name, *words, status=status, env=env)
        browser.open(self.page)

    def run_strided(self, stride, *words, block=32, elements=8192, file="k.ptx", status=0):
        launch = ["--block", str(block), "--arg", f"u32[{elements}]", "--arg", f"u32:{stride}"]
        self.report("run", file, *launch, *words, status=status)

    def amounts(self):
        """The figure beside each line of source that has one."""
        pairs = zip(browser.each("#source .row", "dataset.line"), browser.each("#source .amount"), strict=True)
        return {int(line): amount for line, amount in pairs if amount}

    def chosen_line(self):
        return int(browser.each(CHOSEN_LINE, "dataset.line")[0])


class Code(PageTest):
    def test_opens_at_the_worst_line_with_its_banks(self):
        # Lanes 8 words apart use 4 banks, 8 to each. In a half-warp, pairs 16 words apart use 2 pairs of banks.
        self.run_strided(8, block=64)
        browser.click("[data-measure=bank_conflicts]")
        self.assertEqual(self.amounts(), {3: "14", 4: "28", 8: "∅"})
        self.assertEqual(self.chosen_line(), 4)
        self.assertEqual(browser.each("#worst-bank_conflicts .place"), ["k.cu:4", "k.cu:3"])
        self.assertEqual(browser.each(".lane-group"), ["0–15: 8 wavefronts", "16–31: 8 wavefronts"])
        self.assertEqual(browser.each(".bank.conflict", "dataset.bank"), ["0", "1", "16", "17"])
        browser.click(".lane-group:last-child")
        self.assertEqual(browser.each(".lane:not(.idle)", "dataset.lane"), [str(lane) for lane in range(16, 32)])

        browser.click("#worst-bank_conflicts li:last-child a")
        self.assertIn("ld.shared.u32 v, [at];", browser.text(CHOSEN_ROW))
        self.assertIn(
            "8 wavefronts where 1 would do. 32 lanes access 4 bytes each, 32 bytes apart", browser.text("#access-cost")
        )
        self.assertEqual(browser.each(".bank", "dataset.words"), ["8", *"0000000"] * 4)
        self.assertEqual(browser.each(".bank .depth"), ["×8"] * 4)

    def test_another_access_of_the_line_can_be_chosen(self):
        self.run_strided(8)
        browser.click("#source [data-line='4']")
        browser.focus("#access-choice")
        browser.press("ArrowDown")
        self.assertIn("[tile]", browser.text(CHOSEN_ROW))
        self.assertIn(
            "No conflict: 1 wavefront, which is ideal. 32 lanes access the same 4 bytes", browser.text("#access-cost")
        )
        self.assertEqual(browser.each(".bank:not(.idle)", "dataset.words"), ["1"])

    def test_toolkit_code_counts_at_the_users_line(self):
        # 32 words that are 8 bytes apart span 8 sectors, and would fit in 4.
        self.run_strided(2)
        browser.click("[data-measure=excess_sectors]")
        self.assertEqual(self.amounts(), {8: "∅", 9: "4"})
        self.assertEqual(browser.each(".sector", "dataset.used"), ["16"] * 8)
        self.assertEqual(browser.each("#frames li"), ["atomics.h:700 in add", "k.cu:9 in strided"])
        self.assertEqual(browser.each("#file-choice option"), ["k.cu"])

    def test_source_and_ptx_are_linked_both_ways(self):
        self.run_strided(1)
        browser.click("#source [data-line='5']")
        self.assertEqual(browser.each("#ptx .related .text"), ["  setp.ge.u32 p, t, 8;", "  @p bra JOIN;"])
        browser.click("#ptx .related:has(+ .related) + .row + .row")
        self.assertEqual(self.chosen_line(), 6)
        self.assertIn("25% of lanes active", browser.text("#line-facts"))

    def test_the_keyboard_is_enough(self):
        self.run_strided(8)
        browser.press("2")
        self.assertEqual(self.amounts(), {5: "1", 8: "∅"})
        browser.press("4", "n")
        self.assertEqual(self.chosen_line(), 3)
        browser.press("p", "/", *"ATOMIC", "Enter")
        self.assertEqual(self.chosen_line(), 9)
        browser.press("Tab", "End")
        self.assertEqual(self.chosen_line(), 10)

    def test_a_link_leads_back_to_its_line(self):
        self.run_strided(8)
        (link,) = browser.each("#worst-divergent_branches a", "hash")
        browser.open(self.page, link)
        self.assertEqual(self.chosen_line(), 5)
        browser.open(self.page, "#view=code&kernel=7&file=x&row=-1")
        self.assertEqual(len(browser.each(CHOSEN_LINE)), 1)

    def test_only_the_rows_in_view_are_drawn(self):
        body = "".join(f"add.u32 v, v, {n};\n" for n in range(30000))
        self.write("long.ptx", f"{HEADER}.entry k() {{\n.reg .u32 v;\n{body}}}\n")
        self.report("run", "long.ptx")
        self.assertLess(len(browser.each("#ptx .row")), 150)
        self.assertLess(self.page.stat().st_size, len(body) // 2)
        browser.enter("#ptx input", "v, 29876;")
        self.assertEqual(browser.each(CHOSEN_ROW, "dataset.line"), [str(6 + 29876)])

    def test_ptx_with_no_lines_stands_alone(self):
        launch = ["--block", "32,32", "--arg", "u32[1024]", "--arg", "u32:32"]
        self.report("run", str(EXAMPLES / "transpose.ptx"), *launch)
        self.assertEqual(browser.each("#source", "hidden"), [True])
        self.assertIn("-lineinfo", browser.text("#ptx .notice"))
        self.assertEqual(browser.each("#worst-bank_conflicts .place"), ["transpose.ptx:22"])
        self.assertEqual(browser.text(f"{CHOSEN_ROW} .amount"), str(32 * 31))

    def test_source_that_is_missing_or_short_still_has_its_counts(self):
        self.write("k.cu", "one line")
        self.run_strided(1)
        self.assertIn("shorter", browser.text("#source .notice"))
        (self.folder / "k.cu").unlink()
        self.run_strided(1)
        self.assertIn("k.cu could not be read", browser.text("#source .notice"))
        browser.press("2")
        self.assertEqual(self.amounts(), {5: "1", 8: "∅"})

    def test_themes_and_a_narrow_window(self):
        self.run_strided(8)
        paper = "getComputedStyle(document.body).backgroundColor"
        light = browser.evaluate(paper)
        browser.open(self.page, size=(380, 700), theme="dark")
        self.assertNotEqual(browser.evaluate(paper), light)
        browser.click("#theme")
        self.assertEqual(browser.evaluate(paper), light)
        for view in ("kernels", "findings", "code"):
            browser.click(f"[data-view={view}]")
            self.assertLessEqual(browser.evaluate("document.documentElement.scrollWidth"), 380)
        self.assertGreater(min(browser.each(".lines", "clientHeight")), 200)


class Findings(PageTest):
    def test_a_race_is_at_both_its_lines(self):
        self.run_strided(99, "--sanitize", status=1)
        self.assertIn("race", browser.text("#summary-findings"))
        lines = browser.each("#source .row:has(.badge)", "dataset.line")
        self.assertLessEqual({"4", "8"}, set(lines))
        self.assertIn("st.shared.u32 [tile], t;", "".join(browser.each("#ptx .row:has(.badge)")))
        browser.click("[data-view=findings]")
        browser.enter("#findings .filter", "race k.cu:4 k.cu:8")
        card = "#findings .finding:first-child"
        self.assertCountEqual(browser.each(f"{card} .here .line-number"), ["4", "8"])
        browser.click(f"{card} .side:last-child a")
        self.assertEqual(str(self.chosen_line()), browser.each(f"{card} .here .line-number")[1])

    def test_a_fault_has_its_page(self):
        self.run_strided(1, elements=31, status=1)
        self.assertEqual(self.chosen_line(), 9)
        self.assertEqual(browser.text(f"{CHOSEN_LINE} .label"), "out of bounds")
        self.assertIn("thread (31,0,0)", browser.text("#line-facts"))
        self.assertIn("red.global", browser.text(CHOSEN_ROW))

    def test_a_bad_path_is_refused_before_the_run(self):
        launch = ["k.ptx", "--arg", "u32[1]", "--arg", "u32:1"]
        for command in (["run", *launch], ["diff", *launch, "--driver", BUGGY_DRIVER], ["exec", "--", "echo", "ran"]):
            for path in ("absent/page.html", ".", "k.ptx"):
                self.assertEqual(self.ptxrun(command[0], "--report", path, *command[1:], status=2).stdout, b"")
        self.assertEqual((self.folder / "k.ptx").read_text(), KERNEL)


class Text(PageTest):
    def test_users_text_stays_text(self):
        markup = "</script><!--<script>window.ran=1</script><img src=x onerror=window.ran=1>&amp;"
        name = "<img src=x onerror=window.ran=1>é.cu"
        odd = markup.encode() + b" caf\xe9 \xc3\xa9 \0 \xed\xa0\x80 \xe2\x80\xae"
        lines = [line + b" // " + odd for line in SOURCE.encode().splitlines()]
        self.write(name, b"\xef\xbb\xbf" + b"\r\n".join(lines))
        self.write("<!--<b>.ptx", KERNEL.replace("k.cu", name).replace("[to], v;", f"[to], v; // {markup}"))
        self.run_strided(1, elements=31, file="<!--<b>.ptx", status=1)
        shown = f"{markup} café é ␀ í\xa0<U+0080> <U+202E>"
        self.assertEqual(browser.each("#source .text")[0], f"{SOURCE.splitlines()[0]} // {shown}")
        self.assertIn(markup, browser.text(CHOSEN_ROW))
        self.assertEqual(browser.text("#title"), "<!--<b>.ptx")
        self.assertEqual(browser.each("#summary-findings .place"), [f"{name}:9"])
        self.assertIn(markup, browser.each("#summary code")[0])
        self.assertIn(shown, browser.each("#findings .here")[0])
        self.assertEqual(browser.each("img"), [])
        self.assertIsNone(browser.evaluate("window.ran"))
        self.page.read_bytes().decode()  # It is UTF-8.

    def test_the_page_loads_nothing_and_may_not(self):
        self.run_strided(1)
        requests = browser.heard("Network.requestWillBeSent")
        self.assertEqual([each["request"]["url"] for each in requests], [self.page.resolve().as_uri()])
        self.write("other.js", "window.ran = 1")
        refused = browser.evaluate("""new Promise((done) => {
            addEventListener("securitypolicyviolation", (event) => done(event.effectiveDirective));
            document.body.append(Object.assign(document.createElement("script"), {src: "other.js", onload: done}));
        })""")
        self.assertEqual(refused, "script-src-elem")
        self.assertEqual(browser.evaluate("fetch('data:,x').then(() => 'fetched', () => 'refused')"), "refused")
        browser.open(self.page)


class Programs(PageTest):
    def names(self):
        return browser.each("#kernels tbody a")

    @needs_nvcc
    def test_kernels_are_sorted_filtered_and_chosen(self):
        self.ptxrun("exec", "--", "nvcc", "-lineinfo", str(EXAMPLES / "transpose.cu"), "-o", "transpose")
        self.report("exec", "--", "./transpose")
        self.assertIn("tile[threadIdx.x][threadIdx.y]", browser.text(CHOSEN_LINE))
        self.assertEqual(browser.each(".bank .depth"), ["×32"])
        browser.click("[data-view=kernels]")
        browser.click("th[data-column=name] button")
        self.assertEqual(self.names(), ["transpose_directly", "transpose_tiles<0>", "transpose_tiles<1>"])
        # Each of the 120 rows has three warps of 32 lanes and one of 24.
        self.assertEqual(browser.each("td[data-column=bank_conflicts]"), ["0", f"{120 * (3 * 31 + 23):,}", "0"])
        browser.click("th[data-column=name] button")
        self.assertEqual(self.names()[0], "transpose_tiles<1>")
        browser.click("th[data-column=excess_sectors] button")
        self.assertEqual(self.names()[0], "transpose_directly")
        browser.enter("#kernels .filter", "TILES <1>")
        self.assertEqual(self.names(), ["transpose_tiles<1>"])
        browser.click("#kernels tbody a")
        self.assertEqual(browser.each("#kernel-choice option:checked"), ["transpose_tiles<1>"])
        browser.focus("#kernel-choice")
        browser.press("End")
        self.assertIn("out[x * n + y]", browser.text(CHOSEN_LINE))

    def test_a_program_that_fails_with_no_launch(self):
        self.report("exec", "--", "sh", "-c", "exit 5", status=5)
        self.assertIn("No kernel was launched", browser.text("#code"))
        self.assertIn("status 5", browser.text("#summary"))


class Diff(PageTest):
    def setUp(self):
        super().setUp()
        self.write("fill.ptx", FILLER)
        self.write("fill.cu", "bool p = is_special(i);\nunsigned v = p ? kBase : 1000;\nout[i] = v + i;\n")

    def launch(self, elements, period, low, high):
        block = min(elements, 1000)
        arguments = [f"out=u32[{elements}]", f"u32:{period}", f"u32:{low}", f"u32:{high}"]
        return ["fill.ptx", f"--grid={elements // block}", f"--block={block}", *(f"--arg={a}" for a in arguments)]

    def diff(self, *words, status=1, env=MISCOMPILING):
        self.report("diff", "--driver", BUGGY_DRIVER, *words, status=status, env=env)

    def cells(self, kind):
        return [int(cell) for cell in browser.each(f".cell.{kind}", "dataset.cell")]

    def test_ten_elements_and_the_first_difference(self):
        self.diff(*self.launch(10, 4, 2, 3))
        self.assertIn("miscompile from level 2", browser.text("#verdict > div > h2"))
        self.assertIn("2 of 10 elements differ", browser.text(".buffer h2"))
        self.assertEqual((len(browser.each(".cell")), self.cells("all")), (10, [2, 6]))
        browser.click("[data-cell='6']")
        self.assertEqual(browser.each(".chosen-cell td"), ["6", "1006 (0x000003ee)", "1013 (0x000003f5)"])
        browser.press("ArrowRight")
        self.assertEqual(browser.text(".chosen-cell h3"), "Element 7 agrees")
        self.assertIn("p ? kBase : 1000", browser.text("#first-difference .here"))
        self.assertIn("v: interpreter 1000 (0x000003e8), GPU 1007 (0x000003ef)", browser.text("#first-difference"))
        browser.click("#first-difference a")
        self.assertEqual(self.chosen_line(), 2)
        self.assertIn("selp", browser.text(CHOSEN_ROW))
        self.assertEqual(self.amounts()[2], "1")

    def test_a_matrix_is_zoomed_to_its_elements(self):
        self.diff(*self.launch(100_000, 250, 64, 72), "--no-watch")
        self.assertIn("3,200 of 100,000", browser.text(".buffer h2"))
        # The 400 rows of 250 are drawn in tiles of 16 rows and 8 columns, 32 to a row.
        browser.enter(".row-length", "250")
        self.assertEqual((self.cells("all"), self.cells("some")), ([32 * row + 8 for row in range(25)], []))
        browser.click(f"[data-cell='{32 * 2 + 8}']")
        self.assertEqual(browser.text(".chosen-cell h3"), "Rows 32 to 47, columns 64 to 71: 128 of 128 differ")
        browser.press("Enter", "ArrowDown")
        self.assertEqual(browser.each(".chosen-cell td")[:2], ["8,314", "9314 (0x00002462)"])
        browser.press("Escape")
        self.assertEqual(browser.each(".cell[aria-selected]", "dataset.cell"), [str(32 * 2 + 8)])

    def test_scattered_differences_are_counted_exactly_in_a_small_page(self):
        self.diff(*self.launch(600_000, 3, 1, 2), "--no-watch")
        self.assertLess(self.page.stat().st_size, 400_000)
        counts = [int(title.split(": ")[1].split()[0]) for title in browser.each(".cell.some", "title")]
        self.assertEqual(
            counts, [sum(i % 3 == 1 for i in range(at, min(at + 1024, 600_000))) for at in range(0, 600_000, 1024)]
        )
        browser.enter(".go-to", "599998")
        self.assertEqual(
            browser.each(".chosen-cell td")[-3:], ["599,998", "600998 (0x00092ba6)", "601005 (0x00092bad)"]
        )

    def test_a_folder_of_cases(self):
        (self.folder / "cases").mkdir()
        for name, high in (("a", 0), ("b", 1)):
            self.ptxrun("run", *self.launch(10, 10, 0, high), "--save-case", f"cases/{name}.toml")
        self.ptxrun("run", "k.ptx", "--block=2", "--arg=u32[1]", "--arg=u32:1", "--save-case=cases/c.toml", status=1)
        self.diff("cases")
        self.assertEqual(browser.text("#verdict-tally h2"), "1 of 3 launches agree")
        self.assertEqual(browser.each("#verdicts .heading"), ["cases/b.toml", "cases/c.toml", "cases/a.toml"])
        browser.click("#verdicts li:nth-child(2) a")
        self.assertIn("atomicAdd", browser.text("#first-difference .here"))
        self.assertCountEqual(
            browser.each("#kernels tbody a"), ["fill (cases/a.toml)", "fill (cases/b.toml)", "strided"]
        )

    @unittest.skipUnless(WATCHED.exists(), "there is no nvcc")
    def test_a_whole_program(self):
        # Our own libraries play the GPU, on which the constant of `mix` is wrong.
        env = {"PTXRUN_CUPTI": MOCK_CUPTI, "BUG": "replace", "BUG_OLD": " 4660;", "BUG_NEW": " 4661;"}
        diff = [PTXRUN, "diff", "--driver", BUGGY_DRIVER, "--report", self.page.name, "--", str(WATCHED)]
        self.ptxrun("exec", "--", *diff, "plain", status=1, env=env)
        browser.open(self.page)
        self.assertEqual(browser.text("#verdict-tally h2"), "3 of 6 launches agree")
        self.assertIn("2 not checked", browser.text("#verdict-tally"))
        self.assertEqual(browser.each(".chosen-cell td")[:3], ["0", "4614 (0x00001206)", "4615 (0x00001207)"])
        browser.click("#first-difference a")
        self.assertIn("xor.b32", browser.text(CHOSEN_ROW))

        self.ptxrun("exec", "--schedule=7", "--", *diff, "race", status=1, env={"PTXRUN_CUPTI": MOCK_CUPTI})
        browser.open(self.page)
        self.assertEqual(len(browser.each("#first-difference .side")), 2)

    def test_a_program_that_never_starts_the_driver(self):
        self.ptxrun("diff", "--report", self.page.name, "--", "false", status=3)
        browser.open(self.page)
        self.assertIn("never started", browser.text("#verdict-tally"))


if __name__ == "__main__":
    if PROGRAM is None:
        print("there is no Chromium")
        sys.exit(1 if os.environ.get("CI") else 77)
    unittest.main()
