#!/bin/sh
# Makes the PTX files, without comments or folders. It needs nvcc.
set -eu
cd "$(dirname "$0")"
nvcc -w -std=c++17 -arch=sm_90 -lineinfo -ptx cases.cu
nvcc -w -arch=sm_90 -ptx patterns.cu
sed -i '/^\s*\(\/\/.*\)\?$/d; /\.file/s|"[^"]*/|"|' cases.ptx patterns.ptx
