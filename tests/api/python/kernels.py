"""PTX that several tests use."""

from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SAXPY = ROOT / "examples/saxpy.ptx"
HEADER = ".version 8.3\n.target sm_90\n.address_size 64\n"

# One thread, so that the order of its accesses is that of a plain loop.
COPY = """
.entry copy(.param .u64 to, .param .u64 from, .param .u32 bytes) {
  .reg .b64 d, s; .reg .b32 n, v; .reg .pred done;
  ld.param.u64 d, [to]; ld.param.u64 s, [from]; ld.param.u32 n, [bytes];
next:
  setp.eq.u32 done, n, 0; @done ret;
  ld.global.u8 v, [s]; st.global.u8 [d], v;
  add.u64 d, d, 1; add.u64 s, s, 1; sub.u32 n, n, 1;
  bra next;
}
"""

# The blocks from `first` on set their word of `started`, and then count for centuries.
ENDLESS = """
.entry endless(.param .u64 started, .param .u32 first) {
  .reg .b64 a, count, end; .reg .b32 block, f; .reg .pred p;
  mov.u32 block, %ctaid.x; ld.param.u32 f, [first]; ld.param.u64 a, [started];
  setp.lt.u32 p, block, f; selp.u64 end, 2000000, 0, p;
  mad.wide.u32 a, block, 4, a; st.global.u32 [a], 1;
  mov.u64 count, 0;
again:
  add.u64 count, count, 1; setp.ne.u64 p, count, end; @p bra again;
}
"""


def echo(declaration, size, name="echo"):
    """A kernel that stores the bytes of its second parameter, which is called `value`."""
    copies = "".join(f"ld.param.u8 v, [value+{i}]; st.global.u8 [a+{i}], v;\n" for i in range(size))
    return f"""{HEADER}.entry {name}(.param .u64 out, .param {declaration}) {{
      .reg .b64 a; .reg .b32 v; ld.param.u64 a, [out]; {copies} }}"""
