//! Run, check and compare CUDA kernels, with or without a GPU.
