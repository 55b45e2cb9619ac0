#!/bin/bash
# wheel_test.sh WHEEL PYTHON IS_STATIC: installs the wheel in each of the usual ways, and uses each of its parts.
# PYTHON has pip, uv and NumPy.
set -euxo pipefail
wheel=$1 python=$2 is_static=$3
source=$(realpath "$(dirname "$0")/..")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
# With characters that a shell or a pattern would misread.
home="$scratch/a home [1] {x,y}"
mkdir "$home"
cd "$home"
unset PYTHONPATH LD_LIBRARY_PATH

[[ $wheel == *-py3-none-manylinux*.whl ]]
(($(stat --format=%s "$wheel") < 30000000))

install=(install --quiet --no-index --no-deps --no-compile --root-user-action=ignore "$wheel")
# uses_its_own COMMAND FOLDER
uses_its_own() { [[ $("$1" exec -- printenv LD_LIBRARY_PATH) == "$home/$2"*/ptxrun/lib/ptxrun ]]; }

"$python" -m pip "${install[@]}" --target target
uses_its_own target/bin/ptxrun target
# This has the layout of --user, which a virtual environment's pip refuses.
"$python" -m pip "${install[@]}" --prefix user --ignore-installed
uses_its_own user/bin/ptxrun user
"$python" -m venv --without-pip linked
"$python" -m uv pip install --quiet --offline --no-deps --cache-dir cache --link-mode symlink --python linked/bin/python "$wheel"
uses_its_own linked/bin/ptxrun cache
"$python" -m venv --without-pip venv
"$python" -m pip --python venv "${install[@]}"
# pipx and `uv tool` link to the command.
ln -s venv/bin/ptxrun link
uses_its_own ./link venv
cp venv/bin/ptxrun copy
(./copy --version 2>&1 || echo "status $?") | tr '\n' ' ' | grep 'cannot find the package.*status 3'

export PATH=$home/venv/bin:$PATH
package=$(echo venv/lib/python3.*/site-packages/ptxrun)
saxpy=$package/share/doc/ptxrun/examples/saxpy

ptxrun diff "$saxpy.toml" --driver "$home/$package/lib/ptxrun/libcuda.so.1"
ptxrun exec -- nvidia-smi -L | grep -F 'GPU 0: NVIDIA H100'
[[ $(ptxrun exec -- ld --version 2>&1) == "$(ld --version)" ]]

# The program has the status, streams and signals that it would have had without us.
[[ $(ptxrun exec -- sh -c 'read line; echo "$line" >&2; exit 7' 2>&1 <<<hello || echo $?) == $'hello\n7' ]]
signals=(grep -E '^Sig(Ign|Blk)' /proc/self/status)
[[ $(ptxrun exec -- "${signals[@]}") == "$("${signals[@]}")" ]]
[[ $(trap '' PIPE && ptxrun exec -- "${signals[@]}") == "$(trap '' PIPE && "${signals[@]}")" ]]
[[ $(ptxrun exec -- sh -c 'kill -TERM $$' || echo $?) == 143 ]]
ptxrun exec -- python - <<'END'
import ctypes
for name in "libcuda.so", "libcuda.so.1":
    assert ctypes.CDLL(name).cuInit(0) == 0
count = ctypes.c_int()
assert ctypes.CDLL("libcudart.so").cudaGetDeviceCount(ctypes.byref(count)) == 0 and count.value == 1
END

"$python" -c 'import numpy; numpy.savez_compressed("in.npz", x=numpy.float32([3, 5]))'
LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded ptxrun run "$saxpy.ptx" --block 2 --arg f32:2 \
  --arg 'x=f32[2]:@in.npz' --arg 'y=f32[2]' --arg u32:2 --save y=out.npz
"$python" -c 'import numpy; assert numpy.load("out.npz")["y"].tolist() == [6, 10]'
grep 'calling init: .*/lib/carried/libzip.so' loaded.*
LD_DEBUG=libs LD_DEBUG_OUTPUT=loaded ptxrun run "$source/corpus/nvcc/structures_debug.toml" --sanitize
grep 'calling init: .*/lib/carried/libdw.so' loaded.*
if [[ $is_static == ON ]]; then
  # It loads nothing of the machine's but glibc.
  [[ -z $(grep -h 'calling init' loaded.* | grep -vF "$home" | grep -vE '/(ld-linux.*|lib(c|dl|m|pthread|rt)\.so\.[0-9])$') ]]
  # No binary searches a folder of the machine that built it.
  searched=$(readelf --dynamic {venv,"$package"}/bin/ptxrun "$package"/lib/{,*/}*.so.* "$package"/lib/*/lib{dw,zip,redirect}.so |
    sed -n 's/.*path: \[\(.*\)\]/\1/p' | sort -u)
  [[ $searched == $'$ORIGIN\n$ORIGIN/\n$ORIGIN/.' ]]
fi
grep -ri 'copyright' "$package"/share/doc/ptxrun/third-party/*antlr* >/dev/null

PYTHONPATH=$("$python" -c 'import numpy; print(numpy.__path__[0] + "/..")') python - "$saxpy.ptx" <<'END'
import importlib.metadata, importlib.util, pathlib, sys
import numpy, ptxrun

assert pathlib.Path(ptxrun.__file__).is_relative_to(sys.prefix)
x, y = numpy.float32([3, 5]), numpy.float32([1, 1])
ptxrun.load(sys.argv[1])["saxpy"][1, 2](2, x, y, 2)
assert y.tolist() == [7, 11]

hooks = {each.group: each for each in importlib.metadata.distribution("ptxrun").entry_points}
assert callable(hooks["torch.backends"].load())
assert importlib.util.find_spec(hooks["pytest11"].module)
END
