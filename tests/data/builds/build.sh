#!/bin/sh
# Builds the fixtures of the `inspect` and `diff` tests. They were made with nvcc 13.0, and for sm_61 with the ptxas
# of CUDA 12.4, whose path is the first argument. stencil-base.json is not rebuilt: it stands for users' stored reports.
set -eu
old_ptxas=$1
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
sm_90="-gencode arch=compute_90,code=[sm_90,compute_90]"
packed="-Xfatbin -compress-all"

# Usage: every_target OUTPUT SOURCE FLAG...
every_target() {
  output=$1
  shift
  # shellcheck disable=SC2086
  nvcc -fatbin $packed -gencode arch=compute_75,code=sm_75 $sm_90 -gencode arch=compute_120,code=sm_120 "$@" -o "$work/new"
  nvcc -ptx -arch=compute_75 "$@" -o - | sed 's/^.version.*/.version 8.4/; s/^.target.*/.target sm_61/' >"$work/old.ptx"
  "$old_ptxas" -arch=sm_61 "$work/old.ptx" -o "$work/old.cubin"
  fatbinary -64 --compress-all --compress-mode=speed --image3=kind=elf,sm=61,file="$work/old.cubin" --create="$work/old"
  cat "$work/new" "$work/old" >"$output"
}

# Another file name gives the candidate other path hashes.
cp kernels.cu "$work/renamed.cu"
every_target kernels-base.fatbin kernels.cu -DCAND=0
every_target kernels-cand.fatbin "$work/renamed.cu" -DCAND=1
for variant in 0 1 2; do
  every_target tables-$variant.fatbin tables.cu -DVARIANT=$variant
done

# shellcheck disable=SC2086
{
  nvcc -fatbin -rdc=true $sm_90 caller.cu -o caller.fatbin
  for side in base:0 cand:1; do
    name=${side%:*} flag=-DCAND=${side#*:}
    nvcc -fatbin -rdc=true $sm_90 $flag callee.cu -o callee-$name.fatbin
    nvcc -dlink -fatbin $packed -arch=sm_90 caller.fatbin callee-$name.fatbin -o linked-$name.fatbin
    nvcc -fatbin $packed $sm_90 $flag stencil.cu -o stencil-$name.fatbin
    nvcc -fatbin -rdc=true -gencode arch=compute_90,code=lto_90 $flag callee.cu -o lto-$name.fatbin
  done
  nvcc -cubin -arch=sm_90a -DVARIANT=0 tables.cu -o tables.cubin
}
cuobjdump -res-usage stencil-cand.fatbin | grep -A1 Function >stencil-cand.res-usage
