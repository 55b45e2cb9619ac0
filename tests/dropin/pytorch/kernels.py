import triton
import triton.language as tl


@triton.jit
def scale(source, target, count, factor, BLOCK: tl.constexpr):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(target + index, tl.load(source + index, mask=index < count) * factor, mask=index < count)


@triton.jit
def branch_on_first(source, target):
    if tl.load(source) > 0:
        tl.store(target, 1.0)


def scale_into(source, target, factor=2.0, count=None):
    count = source.numel() if count is None else count
    scale[(triton.cdiv(count, 128),)](source, target, count, factor, 128)
    return target
