#!/usr/bin/env python3
"""Writes seeded random float programs, and prints a Driver API library's answers to them.

See docs/internals/contraction.md.
"""

from __future__ import annotations

import argparse
import ctypes
import multiprocessing
import random
import re
import struct
import subprocess
import tempfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

THREADS = 64
INPUTS = 8
OUTPUTS = 48
CELL = 8  # Bytes for each value, whatever its type.
KERNELS_IN_A_MODULE = 50
WIDTHS = {"f32": 32, "f64": 64, "f16": 16, "bf16": 16, "f16x2": 32, "bf16x2": 32}
CONSTANTS = [1.0, -1.0, 2.0, 0.5, 4.0, 3.0, 0.1, -1.7, 7.0, 1.442695]


def bits_of(type_name: str, value: float) -> int:
    if type_name.endswith("x2"):
        return bits_of(type_name[:-2], value) * 0x10001
    if type_name == "bf16":
        return bits_of("f32", value) >> 16
    return int.from_bytes(struct.pack({"f16": "<e", "f32": "<f", "f64": "<d"}[type_name], value), "little")


@dataclass(frozen=True)
class Style:
    branches: bool = False
    reassigns: bool = False
    divides: bool = False


class PtxProgram:
    def __init__(self, rng: random.Random, style: Style) -> None:
        self.rng, self.style = rng, style
        self.type = "f32" if style.divides else rng.choice(["f32"] * 4 + ["f64"] * 2 + list(WIDTHS))
        self.bits = f"b{WIDTHS[self.type]}"
        self.ftz_share = rng.choice([0, 0, 0, 0.5, 1]) if self.type in ("f32", "f16", "f16x2") else 0
        self.lines: list[str] = []
        self.values = [f"v{i}" for i in range(INPUTS)]
        self.unused: list[str] = []
        self.registers, self.labels, self.outputs = INPUTS, 0, 0

    def chance(self, share: float) -> bool:
        return self.rng.random() < share

    def new_register(self) -> str:
        self.registers += 1
        return f"v{self.registers - 1}"

    def operand(self) -> str:
        if self.chance(0.12):
            name = self.new_register()
            self.lines.append(f"mov.{self.bits} {name}, {bits_of(self.type, self.rng.choice(CONSTANTS)):#x};")
            return name
        if self.unused and self.chance(0.55):
            return self.unused.pop(self.rng.randrange(len(self.unused)))
        return self.rng.choice(self.values)

    def guard(self) -> str:
        return f"@{self.rng.choice(['', '!'])}p{self.rng.randrange(3)} "

    def store(self, value: str, guard: str = "") -> None:
        if self.outputs < OUTPUTS:
            self.lines.append(f"{guard}st.global.{self.bits} [out+{self.outputs * THREADS * CELL}], {value};")
            self.outputs += 1

    def instruction(self, target: str | None = None) -> None:
        names = ["mul"] * 9 + ["add"] * 7 + ["sub"] * 3 + ["neg", "mov", "abs", "fma.rn", "max"]
        if self.style.divides:
            names += ["div.full"] * 4 + ["div.approx", "div.rn", "rcp.approx", "ex2.approx", "tanh.approx"]
        name = self.rng.choice(names)
        count = 3 if name == "fma.rn" else 2 if name[:3] in ("mul", "add", "sub", "max", "div") else 1
        operands = [self.operand() for _ in range(count)]
        is_basic = name in ("mul", "add", "sub")
        name += ".rn" if is_basic and self.chance(0.07) else ""
        name += ".ftz" if name not in ("mov", "tanh.approx") and self.chance(self.ftz_share) else ""
        name += ".sat" if is_basic and self.type in ("f32", "f16", "f16x2") and self.chance(0.03) else ""
        if target is None and self.style.reassigns and self.chance(0.4):
            target = self.rng.choice(self.values)
        guard = self.guard() if target and self.style.branches and self.chance(0.2) else ""
        if target is None:
            target = self.new_register()
            self.values.append(target)
        self.lines.append(f"{guard}{name}.{self.bits if name == 'mov' else self.type} {target}, {', '.join(operands)};")
        self.unused.append(target)

    def branch_or_loop(self, depth: int) -> None:
        """Its result leaves in a register of its own, as compilers write it."""
        label, carried, kind = self.labels, self.new_register(), self.rng.choice(["if", "if", "loop", "counted"])
        self.labels += 1
        self.lines.append(f"mov.{self.bits} {carried}, {self.operand()};")
        self.values.append(carried)
        outside = list(self.values)
        self.lines.append(f"{self.guard()}bra L{label};" if kind == "if" else f"mov.u32 n{label}, 0;\nL{label}:")
        self.statements(self.rng.randint(1, 5), depth + 1)
        self.instruction(carried)
        if kind == "if":
            self.lines.append(f"L{label}:")
        else:
            limit = "trips" if kind == "loop" else "2"
            self.lines.append(
                f"add.u32 n{label}, n{label}, 1; setp.lt.u32 more, n{label}, {limit}; @more bra L{label};"
            )
        self.values = outside
        self.unused = [value for value in self.unused if value in outside]

    def statements(self, count: int, depth: int) -> None:
        for _ in range(count):
            if self.style.branches and depth < 2 and self.chance(0.07):
                self.branch_or_loop(depth)
            elif self.chance(0.06):
                self.store(self.operand(), self.guard() if self.style.branches and self.chance(0.5) else "")
            else:
                self.instruction()

    def kernel(self, name: str) -> str:
        self.statements(self.rng.randint(8, 40), 0)
        for value in self.unused:
            if self.chance(0.9):
                self.store(value)
        loads = [f"ld.global.{self.bits} v{i}, [in+{i * THREADS * CELL}];" for i in range(INPUTS)]
        return "\n".join(
            [
                f".visible .entry {name}_{self.type}(.param .u64 inputs, .param .u64 outputs) {{",
                f".reg .{self.bits} v<{self.registers}>; .reg .b32 t, bit, trips, n<{self.labels + 1}>;",
                ".reg .b64 in, out; .reg .pred more, p<3>;",
                "mov.u32 t, %tid.x; ld.param.u64 in, [inputs]; ld.param.u64 out, [outputs];",
                f"mad.wide.u32 in, t, {CELL}, in; mad.wide.u32 out, t, {CELL}, out; shr.u32 trips, t, 4;",
                *(f"and.b32 bit, t, {1 << i}; setp.ne.u32 p{i}, bit, 0;" for i in range(3)),
                *loads,
                *self.lines,
                "}\n",
            ]
        )


class CudaProgram:
    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.type = rng.choice(["f32", "f32", "f32", "f64"])
        self.values = [f"v{i}" for i in range(INPUTS)]

    def expression(self, depth: int) -> str:
        rng = self.rng
        if depth == 0 or rng.random() < 0.15:
            return f"T({rng.choice(CONSTANTS)})" if rng.random() < 0.15 else rng.choice(self.values)
        shapes = ["({} * {})"] * 12 + ["({} + {})"] * 7 + ["({} - {})"] * 7 + ["(-{})", "fabs({})", "fmax({}, {})"]
        shapes += ["({} / {})", "sqrt(fabs({}))", "(t & 2 ? {} : {})"]
        if self.type == "f32":
            shapes += ["expf(-fabs({}))", "__expf(-fabs({}))", "__fdividef({}, {})", "__logf(1 + fabs({}))"]
            shapes += ["rsqrtf(1 + fabs({}))", "tanhf({})"]
        shape = rng.choice(shapes)
        return shape.format(*(self.expression(depth - 1) for _ in range(shape.count("{}"))))

    def statement(self, depth: int) -> str:
        rng = self.rng
        if depth < 2 and rng.random() < 0.2:
            loops = ["for (int i = 0; i < t / 16; ++i)", "for (int i = 0; i < 2; ++i)"]
            head = rng.choice(["if (t & 1)", "if (t & 4)", *loops])
            return f"{head} {{ {' '.join(self.statement(depth + 1) for _ in range(rng.randint(1, 2)))} }}"
        return f"{rng.choice(self.values)} {rng.choice(['=', '=', '+=', '-='])} {self.expression(rng.randint(1, 3))};"

    def kernel(self, name: str) -> str:
        def cell(buffer: str, index: int) -> str:
            return f"*(T*)({buffer} + {index * THREADS} + t)"

        return "\n".join(
            [
                f'extern "C" __global__ void {name}_{self.type}(const double* in, double* out) {{',
                f"using T = {'float' if self.type == 'f32' else 'double'}; const int t = threadIdx.x;",
                *(f"T {value} = {cell('in', i)};" for i, value in enumerate(self.values)),
                *(self.statement(0) for _ in range(self.rng.randint(3, 8))),
                *(f"{cell('out', i)} = {value};" for i, value in enumerate(self.values)),
                "}\n",
            ]
        )


GROUPS: dict[str, Callable[[random.Random], PtxProgram | CudaProgram]] = {
    "straight": lambda rng: PtxProgram(rng, Style()),
    "reassigning": lambda rng: PtxProgram(rng, Style(reassigns=True)),
    "dividing": lambda rng: PtxProgram(rng, Style(divides=True)),
    "branching": lambda rng: PtxProgram(rng, Style(branches=True, reassigns=rng.random() < 0.5)),
    "nvcc": CudaProgram,
}


def write(folder: Path, seed: int, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for group, program in GROUPS.items():
        for first in range(seed, seed + count, KERNELS_IN_A_MODULE):
            names = [f"{group}_{each}" for each in range(first, min(first + KERNELS_IN_A_MODULE, seed + count))]
            text = "".join(program(random.Random(name)).kernel(name) for name in names)
            module = folder / f"{names[0]}.ptx"
            if group == "nvcc":
                module.with_suffix(".cu").write_text(text)
                subprocess.run(["nvcc", "-ptx", "-arch=sm_90", module.with_suffix(".cu"), "-o", module], check=True)
            else:
                module.write_text(".version 8.3\n.target sm_90\n.address_size 64\n" + text)


def inputs_of(type_name: str) -> bytes:
    rng = random.Random(type_name)
    values = (rng.choice([-1, 1]) * rng.uniform(0.25, 1.5) for _ in range(INPUTS * THREADS))
    return b"".join(bits_of(type_name, value).to_bytes(CELL, "little") for value in values)


def image_of(module: Path, ptxas: str | None) -> bytes:
    """The module's text, or its cubin. nvcc writes a version that older releases refuse, but uses nothing new."""
    if ptxas is None:
        return module.read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        source, cubin = Path(folder, "module.ptx"), Path(folder, "module.cubin")
        source.write_text(re.sub(r"\.version \S+", ".version 8.3", module.read_text()))
        subprocess.run([ptxas, "-arch=sm_90", source, "-o", cubin], check=True)
        return cubin.read_bytes()


def answers_to(library: str, ptxas: str | None, modules: list[Path]) -> str:
    """A line for each kernel: its name, and a digest of each output."""
    driver = ctypes.CDLL(library)

    def call(name: str, *arguments: object) -> None:
        if status := getattr(driver, name)(*arguments):
            raise RuntimeError(f"{name} returned {status}")

    def allocate(data: bytes) -> int:
        address = ctypes.c_size_t()
        call("cuMemAlloc_v2", ctypes.byref(address), ctypes.c_size_t(len(data)))
        call("cuMemcpyHtoD_v2", address, data, ctypes.c_size_t(len(data)))
        return address.value

    handle, kernel = ctypes.c_void_p(), ctypes.c_void_p()
    row = THREADS * CELL
    size = OUTPUTS * row
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(handle), 0)
    call("cuCtxSetCurrent", handle)
    inputs = {type_name: allocate(inputs_of(type_name)) for type_name in WIDTHS}
    lines = []
    for module in modules:
        call("cuModuleLoadData", ctypes.byref(handle), image_of(module, ptxas))
        kernels = re.findall(r"\.entry (\w+_(\w+))\(", module.read_text())
        # A whole module's results come back at once, since each wait is slow on a shared GPU.
        output = ctypes.create_string_buffer(size * len(kernels))
        results = allocate(output.raw)
        for number, (name, type_name) in enumerate(kernels):
            arguments = ctypes.c_size_t(inputs[type_name]), ctypes.c_size_t(results + number * size)
            parameters = (ctypes.c_void_p * 2)(*map(ctypes.addressof, arguments))
            call("cuModuleGetFunction", ctypes.byref(kernel), handle, name.encode())
            call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
        call("cuMemcpyDtoH_v2", output, ctypes.c_size_t(results), ctypes.c_size_t(len(output)))
        for number, (name, _) in enumerate(kernels):
            written = bytes(memoryview(output)[number * size : (number + 1) * size]).rstrip(b"\0")
            digests = (f"{zlib.crc32(written[at : at + row]):08x}" for at in range(0, len(written), row))
            lines.append(" ".join([name, *digests]) + "\n")
        call("cuMemFree_v2", ctypes.c_size_t(results))
        call("cuModuleUnload", handle)
    return "".join(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("command", choices=["write", "answer"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0, help="of the first program")
    parser.add_argument("--count", type=int, default=1000, help="programs in each group")
    parser.add_argument("--lib", default="libcuda.so.1")
    parser.add_argument("--ptxas", help="compiles in place of the library")
    parser.add_argument("--jobs", type=int, default=2)
    options = parser.parse_args()
    if options.command == "write":
        write(options.folder, options.seed, options.count)
        return
    modules = sorted(options.folder.glob("*.ptx"))
    shares = [(options.lib, options.ptxas, modules[i :: options.jobs]) for i in range(options.jobs)]
    with multiprocessing.Pool(options.jobs) as pool:
        parts = pool.starmap(answers_to, shares)
    print(*sorted("".join(parts).splitlines()), sep="\n")


if __name__ == "__main__":
    main()
