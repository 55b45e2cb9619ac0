#!/bin/bash
# install_test.sh CPACK CMAKE BUILD CMAKE_FLAG...: unpacks the archive elsewhere, and uses each of its parts.
set -euxo pipefail
cpack=$1 cmake=$2 build=$3
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

"$cpack" --config "$build/CPackConfig.cmake" -B packed
home="$scratch/a home"
mkdir "$home"
tar -xf packed/ptxrun-*.tar.gz -C "$home" --strip-components=1
rm -r packed
export PATH=$home/bin:$PATH
examples=$home/share/doc/ptxrun/examples

ptxrun run "$examples/saxpy.ptx" --block 2 --arg f32:2 --arg 'f32[2]:iota' --arg 'y=f32[2]' --arg u32:2 --print y |
  grep -Fx 'y = [0, 2]'
ptxrun diff "$examples/saxpy.toml" --driver "$home/lib/ptxrun/libcuda.so.1"
ldd "$home/lib/ptxrun/libcudart.so.13" | grep -F "$home/lib/ptxrun/libcuda.so.1"
if [[ $(<"$build/CMakeCache.txt") == *PTXRUN_STATIC_RUNTIME:BOOL=ON* ]]; then
  [[ $(readelf --dynamic "$home/bin/ptxrun" "$home"/lib/{,ptxrun/}*.so* | grep -o 'path: .*' | sort -u) == 'path: [$ORIGIN]' ]]
fi
ptxrun exec -- printenv LD_LIBRARY_PATH | grep -F "$home/lib/ptxrun"
ptxrun exec -- nvidia-smi -L | grep -F 'GPU 0: NVIDIA H100'
[[ $(ptxrun exec -- ld --version 2>&1) == "$(ld --version)" ]]
grep -Fx '.B \&\-\-grid X[,Y[,Z]]' "$home/share/man/man1/ptxrun.1"

source "$home/share/bash-completion/completions/ptxrun"
completions() {
  COMP_WORDS=(ptxrun "$@") COMP_CWORD=$# COMPREPLY=()
  _ptxrun ptxrun "${!#}"
  echo "${COMPREPLY[*]}"
}
[[ $(completions re) == 'record replay reduce' ]]
[[ $(completions run --sa) == '--save --save-case --sanitize --sarif' ]]
[[ $(completions run sa) == '' ]]

"$cmake" -S "$examples/googletest" -B example -Dptxrun_ROOT="$home" "${@:4}"
"$cmake" --build example
example/saxpy_test
