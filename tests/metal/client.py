"""Uses Metal without wick. Its argument is Python that runs once a dispatch is ready to encode."""

import ctypes as c
import sys

SOURCE = """
#include <metal_stdlib>
kernel void fill(device uint *out [[buffer(0)]], uint i [[thread_position_in_threadgroup]]) {
  %s
}
"""
system = c.CDLL(None)
for name in (
    "objc_msgSend sel_registerName objc_getClass objc_autoreleasePoolPush "
    "MTLCreateSystemDefaultDevice"
).split():
    getattr(system, name).restype = c.c_size_t


class Size(c.Structure):
    _fields_ = (("width", c.c_size_t), ("height", c.c_size_t), ("depth", c.c_size_t))


def send(receiver, selector, *arguments):
    words = [receiver, system.sel_registerName(selector.encode()), *arguments]
    return system.objc_msgSend(*(c.c_size_t(x) if isinstance(x, int) else x for x in words))


def string(text):
    return send(system.objc_getClass(b"NSString"), "stringWithCString:encoding:", text.encode(), 4)


def new_pipeline(body):
    error = c.c_size_t()
    source = string(SOURCE % body)
    library = send(device, "newLibraryWithSource:options:error:", source, options, c.byref(error))
    function = send(library, "newFunctionWithName:", string("fill"))
    selector = "newComputePipelineStateWithFunction:error:"
    pipeline = function and send(device, selector, function, c.byref(error))
    send(function, "release")
    send(library, "release")
    if not pipeline:
        sys.exit(c.string_at(send(send(error, "localizedDescription"), "UTF8String")).decode())
    return pipeline


def dispatch(body="out[i] = i + 1;", groups=1, threads=64):
    send(encoder, "setComputePipelineState:", new_pipeline(body))
    sizes = Size(groups, 1, 1), Size(threads, 1, 1)
    send(encoder, "dispatchThreadgroups:threadsPerThreadgroup:", *sizes)


def finish():
    for receiver, selector in ((encoder, "endEncoding"), (commands, "commit")):
        send(receiver, selector)
    print("before the wait:", values[63])
    send(commands, "waitUntilCompleted")
    print("after it:", values[63])


pool = system.objc_autoreleasePoolPush()
device = system.MTLCreateSystemDefaultDevice()
options = send(send(system.objc_getClass(b"MTLCompileOptions"), "alloc"), "init")
send(options, "setLanguageVersion:", 3 << 16)
send(options, "setFastMathEnabled:", False)
buffer = send(device, "newBufferWithLength:options:", 256, 0)
values = (c.c_uint32 * 64).from_address(send(buffer, "contents"))
queue = send(device, "newCommandQueue")
commands = send(queue, "commandBuffer")
encoder = send(commands, "computeCommandEncoder")
send(encoder, "setBuffer:offset:atIndex:", buffer, 0, 0)
exec(sys.argv[1])
system.objc_autoreleasePoolPop(c.c_size_t(pool))
