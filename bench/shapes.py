"""Times elementwise ops and products on other shapes and dtypes than ops.py has.

python shapes.py cuda [wick]

The method and the options are those of ops.py.
"""

import functools

import ops


def cases(torch, dev, gpu):
    generator = torch.Generator().manual_seed(0)
    pool = torch.randn(4_000_037, generator=generator).to(dev)
    scale = 1 if gpu else 8
    f32, f16, bf16 = torch.float32, torch.float16, torch.bfloat16

    def rand(dtype, *shape):
        count = torch.Size(shape).numel()
        return pool.to(dtype).repeat(count // len(pool) + 1)[:count].view(shape)

    def case(name, function, *arguments, moved=0, flops=0):
        return name, functools.partial(function, *arguments), moved, flops

    rows = 9001 // scale
    for name, x, y in [
        ("add f32, odd length", rand(f32, rows * 7001), rand(f32, rows * 7001)),
        ("add f16, a row", rand(f16, rows, 8200), rand(f16, 8200)),
        ("add bf16, a column", rand(bf16, rows, 8200), rand(bf16, rows, 1)),
        ("add bf16, misaligned", rand(bf16, rows * 8200)[1:], rand(bf16, rows * 8200)[:-1]),
        ("add bf16, odd rows", rand(bf16, rows, 8201), rand(bf16, 8201)),
        ("add bf16 to f32", rand(bf16, rows, 8200), rand(f32, rows, 8200)),
        ("add, a thousand", rand(f32, 1000), rand(f32, 1000)),
    ]:
        yield case(name, torch.add, x, y, moved=x.nbytes + y.nbytes + max(x.nbytes, y.nbytes))
    for dtype in (f32, f16):
        x = rand(dtype, rows, 8200)
        yield case(
            f"logical_not {dtype.itemsize}-byte", torch.logical_not, x, moved=x.nbytes + x.numel()
        )

    for dtype, m, k, n in [
        (bf16, 1, 8192, 2048),
        (bf16, 1, 576, 49152),
        (bf16, 1, 14336, 4096),
        (f16, 1, 4096, 14336),
        (f32, 1, 768, 50257),
        (bf16, 1, 4099, 8192),
        (bf16, 4, 4096, 14336),
    ]:
        x, weight = rand(dtype, m, k), rand(dtype, n // scale, k)
        name = f"linear {m}x{k}x{n // scale}"
        yield case(name, torch.nn.functional.linear, x, weight, moved=weight.nbytes)

    for dtype, m, k, n in [
        (f16, 3000, 5120, 2000),
        (f32, 2048, 2048, 2048),
        (bf16, 512, 768, 3072),
        (bf16, 1, 4096, 8192),
    ]:
        m = max(m // scale, 1)
        a, b, bias = rand(dtype, m, k), rand(dtype, k, n), rand(dtype, n)
        yield case(f"mm {m}x{k}x{n}", torch.mm, a, b, flops=2 * m * k * n)
        yield case(f"addmm {m}x{k}x{n}", torch.addmm, bias, a, b, flops=2 * m * k * n)


if __name__ == "__main__":
    ops.main(cases)
