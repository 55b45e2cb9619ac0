"""What the parameters of kernels and functions take."""

from collections.abc import Sequence
from dataclasses import dataclass

from ._errors import Answer

# As the demangler spells them.
_SOURCE_TYPES = {
    "float": "f32",
    "double": "f64",
    "__half": "f16",
    "_Float16": "f16",
    "c10::Half": "f16",
    "__nv_bfloat16": "bf16",
    "c10::BFloat16": "bf16",
    "bool": "u8",
    "char": "i8",
    "signed char": "s8",
    "unsigned char": "u8",
    "short": "s16",
    "unsigned short": "u16",
    "int": "s32",
    "unsigned int": "u32",
    "long": "s64",
    "unsigned long": "u64",
    "long long": "s64",
    "unsigned long long": "u64",
}


def bytes_of(type: str) -> int:
    if type == "pred":
        return 1
    return 4 if type == "f16x2" else int(type.lstrip("bfisu")) // 8


@dataclass(frozen=True)
class Parameter:
    """An input of a kernel or function, or a function's result."""

    name: str
    type: str
    """As declared, such as "u64". For an array or a vector it is the type of the elements."""
    size: int
    """In bytes; 0 for an array of unknown size."""
    is_array: bool
    """Structures are arrays of "b8"."""
    pointee: str
    """The state space that `.ptr` names, or nothing."""
    holds: str | None
    """The type that a number is converted to, if that is known. "i32" is an integer of either sign."""

    def __str__(self) -> str:
        count = f"[{self.size // bytes_of(self.type) or ''}]" if self.is_array else ""
        return f".{self.type} {self.name}{count}"


def declared_scalar(type: str) -> str | None:
    """Compilers declare signed integers as unsigned, so that says nothing of the sign."""
    if type.startswith("b") or type == "f16x2":
        return None
    return "i" + type[1:] if type.startswith("u") else type


def _source_types(signature: str) -> list[str]:
    """The parameters at the end of a demangled name."""
    types = [""]
    depth = 0
    for character in reversed(signature if signature.endswith(")") else ""):
        depth += (character in ")>]}") - (character in "(<[{")
        if depth == 0:
            return [each.strip() for each in reversed(types)]
        if depth == 1 and character == ",":
            types.append("")
        else:
            types[-1] = character + types[-1]
    return []


def _scalar_in(fields: Answer, source_type: str) -> str | None:
    source = "u64" if source_type.endswith(("*", "&")) else _SOURCE_TYPES.get(source_type)
    declared = None if fields["is_array"] else declared_scalar(fields["type"])
    if source is not None and bytes_of(source) == fields["size"]:
        return source
    # A function's narrow integers are widened.
    if source is not None and source[0] in "isu" and not fields["is_array"]:
        return f"i{8 * fields['size']}"
    use = fields["use"]
    return declared or (use if use in ("f16", "bf16", "f32", "f64") else "i" + use[1:] if use[1:].isdigit() else None)


def parameters_of(described: list[Answer], signature: str = "", types: Sequence[str] = ()) -> tuple[Parameter, ...]:
    """PTX has lost the types of C++. `types` are those that a compiler told, or else the demangled name has them."""
    source_types = list(types) or [each.removesuffix(")") for each in _source_types(signature)]
    if len(source_types) != len(described):
        source_types = [""] * len(described)
    return tuple(
        Parameter(each["name"], each["type"], each["size"], each["is_array"], each["pointee"], _scalar_in(each, source))
        for each, source in zip(described, source_types, strict=True)
    )
