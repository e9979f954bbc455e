//! The entry points for graphs and capture. Those that only the Runtime API has are in its own table.

use super::exec::{self, InstantiateParams, Update};
use super::node::{self, AllocationParams, AnyParams, Dialect, KernelParams};
use crate::cuda::abi::{In, Out};
use crate::cuda::driver::fill::FillParams;
use crate::cuda::driver::graph::{self, EdgeData, add, user};
use crate::cuda::driver::launch::AttributeValue;
use crate::cuda::driver::pitched::{Copy3d, copy_3d};
use crate::cuda::driver::task::{HostCall, Task};
use crate::cuda::driver::{Handle, capture, device};
use crate::cuda::report::boundary;

const DIALECT: Dialect = Dialect { kernel: node::kernel_v2, copy: |params| copy_3d(params.cast()) };

/// Picks what one type of task holds.
macro_rules! inside {
    ($variant:ident) => {
        |task| if let Task::$variant(inner) = task { Some((*inner).into()) } else { None }
    };
}

twin_entry_points! {
    10010 cuStreamBeginCapture_v2 cudaStreamBeginCapture(stream: Handle, mode: u32) + _ptsz => capture::begin;
    12030 cuStreamBeginCaptureToGraph cudaStreamBeginCaptureToGraph(
        stream: Handle, graph: Handle, after: In<Handle>, _data: In<EdgeData>, count: usize, mode: u32
    ) + _ptsz = capture::begin_into(stream, graph, after, count, mode);
    10000 cuStreamEndCapture cudaStreamEndCapture(stream: Handle, graph: Out<Handle>) + _ptsz => capture::end;
    10000 cuStreamIsCapturing cudaStreamIsCapturing(stream: Handle, status: Out<u32>) + _ptsz => capture::status;
    11030 cuStreamGetCaptureInfo_v2 cudaStreamGetCaptureInfo_v2(
        stream: Handle, status: Out<u32>, id: Out<u64>, graph: Out<Handle>, tips: Out<*const Handle>, count: Out<usize>
    ) + _ptsz = capture::info(stream, status, id, graph, tips, Out::NULL, count);
    12030 cuStreamGetCaptureInfo_v3 cudaStreamGetCaptureInfo_v3(
        stream: Handle, status: Out<u32>, id: Out<u64>, graph: Out<Handle>, tips: Out<*const Handle>,
        data: Out<*const EdgeData>, count: Out<usize>
    ) + _ptsz => capture::info;
    11030 cuStreamUpdateCaptureDependencies v12_cudaStreamUpdateCaptureDependencies(
        stream: Handle, nodes: In<Handle>, count: usize, flags: u32
    ) + _ptsz => capture::update_tips;
    12030 cuStreamUpdateCaptureDependencies_v2 cudaStreamUpdateCaptureDependencies_v2(
        stream: Handle, nodes: In<Handle>, _data: In<EdgeData>, count: usize, flags: u32
    ) + _ptsz = capture::update_tips(stream, nodes, count, flags);
    10010 cuThreadExchangeStreamCaptureMode cudaThreadExchangeStreamCaptureMode(mode: Out<u32>)
        => capture::exchange_mode;

    10000 cuGraphCreate cudaGraphCreate(out: Out<Handle>, flags: u32) => graph::create;
    10000 cuGraphDestroy cudaGraphDestroy(graph: Handle) => graph::destroy;
    10000 cuGraphClone cudaGraphClone(out: Out<Handle>, graph: Handle) => graph::duplicate;
    10000 cuGraphNodeFindInClone cudaGraphNodeFindInClone(out: Out<Handle>, original: Handle, clone: Handle)
        => graph::find_in_clone;
    10000 cuGraphDestroyNode cudaGraphDestroyNode(node: Handle) => graph::remove;
    11030 cuGraphDebugDotPrint cudaGraphDebugDotPrint(graph: Handle, path: In<u8>) => graph::print;
    10000 cuGraphGetNodes cudaGraphGetNodes(graph: Handle, out: Out<Handle>, count: Out<usize>) => graph::nodes;
    10000 cuGraphGetRootNodes cudaGraphGetRootNodes(graph: Handle, out: Out<Handle>, count: Out<usize>) => graph::roots;
    10000 cuGraphGetEdges v12_cudaGraphGetEdges(graph: Handle, from: Out<Handle>, to: Out<Handle>, count: Out<usize>)
        = graph::edges(graph, from, to, Out::NULL, count);
    12030 cuGraphGetEdges_v2 cudaGraphGetEdges_v2(
        graph: Handle, from: Out<Handle>, to: Out<Handle>, data: Out<EdgeData>, count: Out<usize>
    ) => graph::edges;
    10000 cuGraphNodeGetDependencies v12_cudaGraphNodeGetDependencies(node: Handle, out: Out<Handle>, count: Out<usize>)
        = graph::dependencies(node, out, Out::NULL, count);
    12030 cuGraphNodeGetDependencies_v2 cudaGraphNodeGetDependencies_v2(
        node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>
    ) => graph::dependencies;
    10000 cuGraphNodeGetDependentNodes v12_cudaGraphNodeGetDependentNodes(
        node: Handle, out: Out<Handle>, count: Out<usize>
    ) = graph::dependents(node, out, Out::NULL, count);
    12030 cuGraphNodeGetDependentNodes_v2 cudaGraphNodeGetDependentNodes_v2(
        node: Handle, out: Out<Handle>, data: Out<EdgeData>, count: Out<usize>
    ) => graph::dependents;
    10000 cuGraphAddDependencies v12_cudaGraphAddDependencies(
        graph: Handle, from: In<Handle>, to: In<Handle>, count: usize
    ) = graph::change_edges(graph, from, to, count, true);
    12030 cuGraphAddDependencies_v2 cudaGraphAddDependencies_v2(
        graph: Handle, from: In<Handle>, to: In<Handle>, _data: In<EdgeData>, count: usize
    ) = graph::change_edges(graph, from, to, count, true);
    10000 cuGraphRemoveDependencies v12_cudaGraphRemoveDependencies(
        graph: Handle, from: In<Handle>, to: In<Handle>, count: usize
    ) = graph::change_edges(graph, from, to, count, false);
    12030 cuGraphRemoveDependencies_v2 cudaGraphRemoveDependencies_v2(
        graph: Handle, from: In<Handle>, to: In<Handle>, _data: In<EdgeData>, count: usize
    ) = graph::change_edges(graph, from, to, count, false);

    10000 cuGraphAddKernelNode cudaGraphAddKernelNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<KernelParams>
    ) = add(out, graph, after, count, node::kernel(params)?);
    10000 cuGraphAddMemsetNode cudaGraphAddMemsetNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<FillParams>
    ) = add(out, graph, after, count, node::fill(params)?);
    10000 cuGraphAddHostNode cudaGraphAddHostNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<HostCall>
    ) = add(out, graph, after, count, node::host(params)?);
    10000 cuGraphAddChildGraphNode cudaGraphAddChildGraphNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, child: Handle
    ) = add(out, graph, after, count, Task::Child(child));
    10000 cuGraphAddEmptyNode cudaGraphAddEmptyNode(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize)
        = add(out, graph, after, count, Task::Empty);
    11010 cuGraphAddEventWaitNode cudaGraphAddEventWaitNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, event: Handle
    ) = add(out, graph, after, count, node::wait(event)?);
    11010 cuGraphAddEventRecordNode cudaGraphAddEventRecordNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, event: Handle
    ) = add(out, graph, after, count, node::record(event)?);
    11040 cuGraphAddMemAllocNode cudaGraphAddMemAllocNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: Out<AllocationParams>
    ) = add(out, graph, after, count, node::allocation(params)?);
    11040 cuGraphAddMemFreeNode cudaGraphAddMemFreeNode(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, address: u64
    ) = add(out, graph, after, count, Task::Free(address));

    10000 cuGraphNodeGetType cudaGraphNodeGetType(node: Handle, out: Out<u32>)
        = node::get(node, out, |task| Some(task.node_type()));
    10000 cuGraphKernelNodeGetParams cudaGraphKernelNodeGetParams(node: Handle, out: Out<KernelParams>)
        => node::get_kernel;
    10000 cuGraphMemsetNodeGetParams cudaGraphMemsetNodeGetParams(node: Handle, out: Out<FillParams>)
        = node::get(node, out, inside!(Fill));
    10000 cuGraphHostNodeGetParams cudaGraphHostNodeGetParams(node: Handle, out: Out<HostCall>)
        = node::get(node, out, inside!(Host));
    10000 cuGraphChildGraphNodeGetGraph cudaGraphChildGraphNodeGetGraph(node: Handle, out: Out<Handle>)
        = node::get(node, out, inside!(Child));
    11010 cuGraphEventWaitNodeGetEvent cudaGraphEventWaitNodeGetEvent(node: Handle, out: Out<Handle>)
        = node::get(node, out, inside!(Wait));
    11010 cuGraphEventRecordNodeGetEvent cudaGraphEventRecordNodeGetEvent(node: Handle, out: Out<Handle>)
        = node::get(node, out, inside!(Record));
    11040 cuGraphMemAllocNodeGetParams cudaGraphMemAllocNodeGetParams(node: Handle, out: Out<AllocationParams>)
        => node::get_allocation;
    11040 cuGraphMemFreeNodeGetParams cudaGraphMemFreeNodeGetParams(node: Handle, out: Out<u64>)
        = node::get(node, out, inside!(Free));
    11000 cuGraphKernelNodeGetAttribute cudaGraphKernelNodeGetAttribute(node: Handle, id: u32, out: Out<AttributeValue>)
        => node::attribute;
    11000 cuGraphKernelNodeSetAttribute cudaGraphKernelNodeSetAttribute(
        node: Handle, id: u32, value: In<AttributeValue>
    ) => node::set_attribute;
    10000 cuGraphKernelNodeSetParams cudaGraphKernelNodeSetParams(node: Handle, params: In<KernelParams>)
        = node::set(node, node::kernel(params)?);
    10000 cuGraphMemsetNodeSetParams cudaGraphMemsetNodeSetParams(node: Handle, params: In<FillParams>)
        = node::set(node, node::fill(params)?);
    10000 cuGraphHostNodeSetParams cudaGraphHostNodeSetParams(node: Handle, params: In<HostCall>)
        = node::set(node, node::host(params)?);
    11010 cuGraphEventWaitNodeSetEvent cudaGraphEventWaitNodeSetEvent(node: Handle, event: Handle)
        = node::set(node, node::wait(event)?);
    11010 cuGraphEventRecordNodeSetEvent cudaGraphEventRecordNodeSetEvent(node: Handle, event: Handle)
        = node::set(node, node::record(event)?);

    11030 cuUserObjectCreate cudaUserObjectCreate(
        out: Out<Handle>, data: usize, destructor: Option<extern "C" fn(usize)>, count: u32, flags: u32
    ) => user::create;
    11030 cuUserObjectRetain cudaUserObjectRetain(object: Handle, count: u32) => user::retain;
    11030 cuUserObjectRelease cudaUserObjectRelease(object: Handle, count: u32)
        = user::release(user::PROGRAM, object, count);
    11030 cuGraphRetainUserObject cudaGraphRetainUserObject(graph: Handle, object: Handle, count: u32, flags: u32)
        => user::retain_for;
    11030 cuGraphReleaseUserObject cudaGraphReleaseUserObject(graph: Handle, object: Handle, count: u32)
        => user::release;
    // A graph's memory goes with the graph, so none is ever left to trim.
    11040 cuDeviceGraphMemTrim cudaDeviceGraphMemTrim(device: i32) = device::check(device).map(drop);

    11040 cuGraphInstantiateWithFlags cudaGraphInstantiateWithFlags(out: Out<Handle>, graph: Handle, flags: u64)
        => exec::instantiate;
    12000 cuGraphInstantiateWithParams cudaGraphInstantiateWithParams(
        out: Out<Handle>, graph: Handle, params: Out<InstantiateParams>
    ) + _ptsz => exec::instantiate_with;
    10000 cuGraphExecDestroy cudaGraphExecDestroy(exec: Handle) => exec::destroy;
    12000 cuGraphExecGetFlags cudaGraphExecGetFlags(exec: Handle, out: Out<u64>) => exec::flags;
    11010 cuGraphUpload cudaGraphUpload(exec: Handle, stream: Handle) + _ptsz => exec::upload;
    10000 cuGraphLaunch cudaGraphLaunch(exec: Handle, stream: Handle) + _ptsz => exec::launch;
    12000 cuGraphExecUpdate_v2 cudaGraphExecUpdate(exec: Handle, graph: Handle, info: Out<Update>) => exec::update;
    11060 cuGraphNodeSetEnabled cudaGraphNodeSetEnabled(exec: Handle, node: Handle, value: u32) => exec::set_enabled;
    11060 cuGraphNodeGetEnabled cudaGraphNodeGetEnabled(exec: Handle, node: Handle, out: Out<u32>) => exec::enabled;
    10010 cuGraphExecKernelNodeSetParams cudaGraphExecKernelNodeSetParams(
        exec: Handle, node: Handle, params: In<KernelParams>
    ) = exec::set(exec, node, node::kernel(params)?);
    10020 cuGraphExecMemsetNodeSetParams cudaGraphExecMemsetNodeSetParams(
        exec: Handle, node: Handle, params: In<FillParams>
    ) = exec::set(exec, node, node::fill(params)?);
    10020 cuGraphExecHostNodeSetParams cudaGraphExecHostNodeSetParams(exec: Handle, node: Handle, params: In<HostCall>)
        = exec::set(exec, node, node::host(params)?);
    11010 cuGraphExecChildGraphNodeSetParams cudaGraphExecChildGraphNodeSetParams(
        exec: Handle, node: Handle, child: Handle
    ) = exec::set(exec, node, Task::Child(child));
    11010 cuGraphExecEventWaitNodeSetEvent cudaGraphExecEventWaitNodeSetEvent(exec: Handle, node: Handle, event: Handle)
        = exec::set(exec, node, node::wait(event)?);
    11010 cuGraphExecEventRecordNodeSetEvent cudaGraphExecEventRecordNodeSetEvent(
        exec: Handle, node: Handle, event: Handle
    ) = exec::set(exec, node, node::record(event)?);
}

entry_points! {
    ENTRY_POINTS: boundary => u32;
    10000 cuStreamBeginCapture(stream: Handle) + _ptsz = capture::begin(stream, 0);
    10010 cuStreamGetCaptureInfo(stream: Handle, status: Out<u32>, id: Out<u64>) + _ptsz
        = capture::info(stream, status, id, Out::NULL, Out::NULL, Out::NULL, Out::NULL);
    10000 cuGraphInstantiate(out: Out<Handle>, graph: Handle) = exec::instantiate(out, graph, 0);
    11000 cuGraphInstantiate_v2(out: Out<Handle>, graph: Handle) = exec::instantiate(out, graph, 0);
    10020 cuGraphExecUpdate(exec: Handle, graph: Handle, node: Out<Handle>, result: Out<u32>)
        => exec::update_as_cuda_11;

    12000 cuGraphAddKernelNode_v2(
        out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<KernelParams>
    ) = add(out, graph, after, count, node::kernel_v2(params)?);
    12000 cuGraphKernelNodeGetParams_v2(node: Handle, out: Out<KernelParams>) => node::get_kernel_v2;
    12000 cuGraphKernelNodeSetParams_v2(node: Handle, params: In<KernelParams>)
        = node::set(node, node::kernel_v2(params)?);
    12000 cuGraphExecKernelNodeSetParams_v2(exec: Handle, node: Handle, params: In<KernelParams>)
        = exec::set(exec, node, node::kernel_v2(params)?);

    10000 cuGraphAddMemcpyNode(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: In<Copy3d>)
        = add(out, graph, after, count, copy_3d(params)?.task()?);
    10000 cuGraphMemcpyNodeGetParams(node: Handle, out: Out<Copy3d>) => node::get_copy;
    10000 cuGraphMemcpyNodeSetParams(node: Handle, params: In<Copy3d>) = node::set(node, copy_3d(params)?.task()?);
    10020 cuGraphExecMemcpyNodeSetParams(exec: Handle, node: Handle, params: In<Copy3d>)
        = exec::set(exec, node, copy_3d(params)?.task()?);

    12020 cuGraphAddNode(out: Out<Handle>, graph: Handle, after: In<Handle>, count: usize, params: Out<AnyParams>)
        = add(out, graph, after, count, node::any(params, &DIALECT)?);
    12030 cuGraphAddNode_v2(
        out: Out<Handle>, graph: Handle, after: In<Handle>, _data: In<EdgeData>, count: usize, params: Out<AnyParams>
    ) = add(out, graph, after, count, node::any(params, &DIALECT)?);
    12020 cuGraphNodeSetParams(node: Handle, params: Out<AnyParams>) = node::set(node, node::any(params, &DIALECT)?);
    12020 cuGraphExecNodeSetParams(exec: Handle, node: Handle, params: Out<AnyParams>)
        = exec::set(exec, node, node::any(params, &DIALECT)?);
}
