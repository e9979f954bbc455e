//! The entry points for graphs whose parameters are the Runtime API's own.

use super::copy::{self, Copy3d};
use super::in_context;
use crate::cuda::abi::{In, Out};
use crate::cuda::driver::graph::node::{self, AnyParams, Dialect};
use crate::cuda::driver::graph::{EdgeData, add, exec};
use crate::cuda::driver::{Handle, capture};

const DIALECT: Dialect = Dialect { kernel: node::kernel, copy: |params| copy::boxed(params.cast()) };

entry_points! {
    ENTRY_POINTS: in_context => u32;
    v12_cudaStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<u64>) + _ptsz
        = capture::info(stream, status, id, Out::NULL, Out::NULL, Out::NULL, Out::NULL);
    cudaGraphInstantiate(out: Out<Handle>, graph: Handle, flags: u64) => exec::instantiate;

    v12_cudaGraphAddNode(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: Out<AnyParams>)
        = add(out, graph, after, count, node::any(params, &DIALECT)?);
    cudaGraphAddNode_v2(
        out: Out<Handle>, graph: Handle, after: In<Handle>, _data: In<EdgeData>, count: usize, params: Out<AnyParams>
    ) = add(out, graph, after, count, node::any(params, &DIALECT)?);
    cudaGraphNodeSetParams(node: Handle, params: Out<AnyParams>) = node::set(node, node::any(params, &DIALECT)?);
    cudaGraphExecNodeSetParams(exec: Handle, node: Handle, params: Out<AnyParams>)
        = exec::set(exec, node, node::any(params, &DIALECT)?);

    cudaGraphMemcpyNodeGetParams(node: Handle, out: Out<Copy3d>) => node::get_copy;
    cudaGraphAddMemcpyNode(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<Copy3d>)
        = add(out, graph, after, count, copy::boxed(params)?.task()?);
    cudaGraphMemcpyNodeSetParams(node: Handle, params: In<Copy3d>) = node::set(node, copy::boxed(params)?.task()?);
    cudaGraphExecMemcpyNodeSetParams(exec: Handle, node: Handle, params: In<Copy3d>)
        = exec::set(exec, node, copy::boxed(params)?.task()?);
    cudaGraphAddMemcpyNode1D(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, to: u64, from: u64, size: u64, kind: u32
    ) = add(out, graph, after, count, copy::linear(to, from, size, kind)?.task()?);
    cudaGraphMemcpyNodeSetParams1D(node: Handle, to: u64, from: u64, size: u64, kind: u32)
        = node::set(node, copy::linear(to, from, size, kind)?.task()?);
    cudaGraphExecMemcpyNodeSetParams1D(exec: Handle, node: Handle, to: u64, from: u64, size: u64, kind: u32)
        = exec::set(exec, node, copy::linear(to, from, size, kind)?.task()?);
    cudaGraphAddMemcpyNodeToSymbol(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, to: Handle, from: u64, size: u64, offset: u64,
        kind: u32
    ) = add(out, graph, after, count, copy::to_symbol(to, from, size, offset, kind)?.task()?);
    cudaGraphMemcpyNodeSetParamsToSymbol(node: Handle, to: Handle, from: u64, size: u64, offset: u64, kind: u32)
        = node::set(node, copy::to_symbol(to, from, size, offset, kind)?.task()?);
    cudaGraphExecMemcpyNodeSetParamsToSymbol(
        exec: Handle, node: Handle, to: Handle, from: u64, size: u64, offset: u64, kind: u32
    ) = exec::set(exec, node, copy::to_symbol(to, from, size, offset, kind)?.task()?);
    cudaGraphAddMemcpyNodeFromSymbol(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, to: u64, from: Handle, size: u64, offset: u64,
        kind: u32
    ) = add(out, graph, after, count, copy::from_symbol(to, from, size, offset, kind)?.task()?);
    cudaGraphMemcpyNodeSetParamsFromSymbol(node: Handle, to: u64, from: Handle, size: u64, offset: u64, kind: u32)
        = node::set(node, copy::from_symbol(to, from, size, offset, kind)?.task()?);
    cudaGraphExecMemcpyNodeSetParamsFromSymbol(
        exec: Handle, node: Handle, to: u64, from: Handle, size: u64, offset: u64, kind: u32
    ) = exec::set(exec, node, copy::from_symbol(to, from, size, offset, kind)?.task()?);
}
