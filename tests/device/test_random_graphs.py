"""Random graphs of any shapes. With the passes and without, each does what it does on the CPU."""

import pytest
import torch
import torch_wick
from support.exports import FORMS, save_plainly
from support.scripts import Script, execute, overlap, repeats_elements, seeds

LINE_COUNT = 40
WRITABLE = ["x0", "x1", "b0", "b1"]
CALL_COUNT = 3  # the first records, and the others replay


class Graph(Script):
    """Its names start with x for an input, b for a buffer, w for a weight and t for the rest. c is
    an input of indices."""

    def __init__(self, seed):
        super().__init__(seed)
        torch.manual_seed(seed)
        sizes = [self.choice([1, 1, 2, 5]), self.choice([3, 4, 16]), self.choice([8, 16, 32])]
        shapes = [sizes[::2], sizes[1:], sizes, sizes[::2], sizes[2:] * 2]
        self.given = {}
        self.tensors["c"] = torch.randint(99, (3,))
        for name in [*WRITABLE, "w0"]:
            self.give(name, self.choice(shapes))
        adders = [self.add_map, self.add_view, self.add_write, self.add_product] * 2
        adders += [self.add_reduction, self.add_norm, self.add_copy, self.add_fork]
        while len(self.lines) < LINE_COUNT:
            is_state = self.random() < 0.15
            a = self.choice(WRITABLE) if is_state else self.recent(torch.is_floating_point)
            self.choice(adders)(a)
        self.results = list(dict.fromkeys(self.recent() for _ in range(5)))

    def give(self, name, shape):
        self.given[name] = torch.randn(shape) / (shape[-1] ** 0.5 if name[0] == "w" else 1)
        self.tensors[name] = self.given[name].clone()
        return name

    def weight(self, *shape):
        kin = [n for n, x in self.given.items() if n[0] == "w" and x.shape == shape]
        if kin and self.random() < 0.3:
            return self.choice(kin)
        return self.give(f"w{len(self.given)}", shape)

    def bind(self, expression):
        """Gives the new name, or None if PyTorch refuses, or the result is empty or huge."""
        name, scratch = self.new_name(), dict(self.tensors)
        try:
            execute(f"{name} = {expression}", scratch)
        except (RuntimeError, IndexError, ValueError):
            return None
        if not 0 < scratch[name].numel() <= 4096 or scratch[name].abs().max() > 50:
            return None
        self.lines.append(f"{name} = {expression}")
        self.tensors[name] = scratch[name]
        return name

    def is_writable(self, a):
        x, weights = self.tensors[a], (self.tensors[name] for name in self.given if name[0] == "w")
        return not repeats_elements(x) and not any(overlap(x, weight) for weight in weights)

    def write(self, line):
        self.lines.append(line)
        execute(line, self.tensors)

    def partner(self, a):
        """A tensor that broadcasts to `a`."""
        shape = self.tensors[a].shape

        def fits(x):
            pairs = zip(reversed(x.shape), reversed(shape), strict=False)
            return x.dim() <= len(shape) and all(m in (1, n) for m, n in pairs)

        return self.choice([name for name, x in self.tensors.items() if name != "c" and fits(x)])

    def add_view(self, a):
        """run_decompositions() loses the elements between the windows if an unfold is written."""
        view = self.view(a)
        self.bind(f"{view} * 1" if "unfold" in view else view)

    def add_map(self, a):
        b, c = self.partner(a), self.partner(a)
        forms = [f"{a} + {b}", f"{a} * {b}", f"{a} - 0.5 * {b}", f"{a}.maximum({b})", f"-{a}"]
        forms += [f"{a}.tanh()", f"F.gelu({a})", f"F.silu({a}) * {b}", f"{a} / ({b} * {b} + 1)"]
        forms += [f"torch.where({b} > 0.377, {a}, {c})", f"{a}.masked_fill({b} < -0.377, 2)"]
        forms += [f"({a} * 0.377).long()", f"({a} > 0.377).float()", f"torch.ones_like({a})"]
        self.bind(self.choice(forms))

    def add_copy(self, a):
        d, b = self.dim(a), self.partner(a)
        forms = [f"{a}.clone()", f"{a}.clone(memory_format=torch.contiguous_format)"]
        forms += [f"{a}.flip({d})", f"{a}.roll(1, {d})", f"torch.cat([{a}, {b}], {d})"]
        forms += [f"torch.stack([{a}, {b}], {d})", f"F.pad({a}, [1, 2])"]
        forms += [f"{a}.index_select({d}, c % {self.size(a, d)})"]
        forms += [f"{a}.select_scatter({a}.select({d}, -1).cos(), {d}, 0)"]
        self.bind(self.choice(forms))

    def add_reduction(self, a):
        d, op = self.dim(a), self.choice(["sum", "mean", "amax", "logsumexp"])
        forms = [f"{a}.{op}({d}, True)", f"{a}.{op}({d})", f"{a}.mean()", f"{a}.cumsum({d})"]
        forms += [f"({a} * {self.partner(a)}).{op}({d}, True)"]
        self.bind(self.choice(forms))

    def add_norm(self, a):
        size = self.size(a, -1)
        gain = self.weight(size)
        forms = [f"{a}.softmax({self.dim(a)})", f"F.rms_norm({a}, [{size}], {gain}, 0.1)"]
        forms += [f"F.layer_norm({a}, [{size}], {gain}, {self.weight(size)}, 0.1)"]
        forms += [f"{a} * torch.rsqrt({a}.pow(2).mean(-1, True) + 0.1) * {gain}"]
        self.bind(self.choice(forms))

    def add_product(self, a):
        size = self.size(a, -1)
        if size > 64:
            return
        width = self.choice([size, size, 8, 16])
        w, v = self.weight(width, size), self.weight(width, size)
        b = self.recent(lambda x: x.dim() > 1 and x.shape[-1] == size)
        forms = [f"F.linear({a}, {w})", f"F.linear({a}, {w}, {self.weight(width)})"]
        forms += [f"F.silu(F.linear({a}, {w})) * F.linear({a}, {v})", f"{a} @ {b}.mT / {size}"]
        forms += [f"F.linear({a}, {w}) + {self.partner(a)}", f"F.linear({a}, {b}) / {size}"]
        forms += [f"F.scaled_dot_product_attention({a}, {b}, {b})"]
        self.bind(self.choice(forms))

    def add_write(self, a):
        """PyTorch leaves an overlap open, so such a source is copied."""
        x, b, d = self.tensors[a], self.partner(a), self.dim(a)
        if not self.is_writable(a):
            return
        y = self.tensors[b]
        b += ".clone()" if overlap(x, y) else ""
        # run_decompositions() can drop a copy_ together with its broadcast.
        alike = b if (y.shape, y.dtype) == (x.shape, x.dtype) else f"{b}.float().expand_as({a})"
        forms = [
            f"{a}.copy_({alike})",
            f"{a}.copy_({a} * 0.5 + {b}.tanh())",
            f"{a}.add_({b}.sin())",
        ]
        forms += [f"{a}.lerp_({b} * 1.0, 0.5)", f"{a}.tanh_()", f"{a}.fill_(0.25)"]
        forms += [f"{a}.masked_fill_({b} > 0.377, -1)", f"{a}.copy_({a}.flip({d}))"]
        if x.dim():
            place = f"c[:1] % {self.size(a, d)}"
            forms += [f"{a}.index_copy_({d}, {place}, {a}.mean({d}, True))"]
        self.write(self.choice(forms))

    def add_fork(self, a):
        """A copy and its source part ways, and may then meet again."""
        if copy := self.bind(f"{a}.clone()"):
            for _ in range(self.randint(1, 2)):
                self.add_write(self.choice([a, copy]))
            self.bind(f"{a} - {copy}.sin()")
            if self.random() < 0.3 and self.is_writable(a):
                self.write(f"{a}.copy_({copy})")


class Model(torch.nn.Module):
    def __init__(self, graph):
        super().__init__()
        self.source, self.results = "\n".join(graph.lines), graph.results
        self.names = [name for name in graph.given if name[0] != "x"]
        for name in self.names:
            kind = torch.nn.Buffer if name[0] == "b" else torch.nn.Parameter
            setattr(self, name, kind(graph.given[name].clone()))

    def forward(self, x0, x1, c):
        tensors = {name: getattr(self, name) for name in self.names}
        execute(self.source, tensors := tensors | {"x0": x0, "x1": x1, "c": c})
        return {name: tensors[name] for name in self.results} | {"b0": self.b0 + 0, "b1": -self.b1}


def draw_inputs(graph):
    return *(torch.randn_like(graph.given[name]) for name in ("x0", "x1")), torch.randint(99, (3,))


def outcomes(function, calls, device):
    """Each call's results, and what it left in its inputs."""
    for call in calls:
        inputs = [x.to(device, copy=True) for x in call]
        results = function(*inputs) | {"x0 after": inputs[0], "x1 after": inputs[1]}
        yield {name: x.to("cpu", copy=True) for name, x in results.items()}


@pytest.mark.parametrize("seed", seeds(6, 400))
@torch.no_grad()
def test_a_random_graph_is_the_same_with_the_passes_and_without(seed, tmp_path, monkeypatch):
    graph = Graph(seed)
    with graph.shown_on_failure():
        calls = [draw_inputs(graph) for _ in range(CALL_COUNT)]
        path = save_plainly(Model(graph), draw_inputs(graph), tmp_path / "m.pt2", FORMS[seed % 2])
        found = {}
        for skipped in ("all", ""):
            monkeypatch.setenv("WICK_SKIP_PASSES", skipped)
            found[skipped] = list(outcomes(torch_wick.load(path), calls, "wick"))
        expected = list(outcomes(Model(graph), calls, "cpu"))
        torch.testing.assert_close(found[""], found["all"], rtol=2e-4, atol=2e-4)
        torch.testing.assert_close(found["all"], expected, rtol=2e-4, atol=2e-4)
