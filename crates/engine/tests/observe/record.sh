#!/bin/sh
# Prints h100.tsv. It needs an H100, nvcc and Nsight Compute.
set -eu
cd "$(dirname "$0")"
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
{
    echo '#include "patterns.cu"'
    echo 'int main() { float *out, *in; cudaMalloc(&out, 1 << 20); cudaMalloc(&in, 1 << 20); cudaMemset(in, 0, 1 << 20);'
    sed -n 's/.*\.entry \(.*\)(/\1<<<4, 256>>>(out, in);/p' patterns.ptx
    echo 'return cudaDeviceSynchronize(); }'
} > "$work/main.cu"
nvcc -arch=sm_90 -I. -o "$work/main" "$work/main.cu"
sectors=l1tex__t_sectors_pipe_lsu_mem_global_op
conflicts=l1tex__data_bank_conflicts_pipe_lsu_mem_shared_op
ncu --clock-control none --csv --print-units base \
    --metrics "${sectors}_ld.sum,${sectors}_st.sum,${conflicts}_ld.sum,${conflicts}_st.sum" "$work/main" |
    awk -F '","' '/l1tex/ { gsub(/[",]/, "", $NF); print $5 "\t" $(NF - 2) "\t" $NF }'
