"""The manual's links, and the examples that are not run beside the tests of their subject."""

import json
import os
import re
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch_wick
from support import IS_MACOS, ROOT, manual, needs_opencl, run_python
from support.command import save
from support.environments import Environment, copy_of_tree, output_of
from support.programs import PLAIN
from torch.testing import assert_close

PAGES = [manual.README, *sorted(ROOT.glob("docs/*.md")), *sorted(ROOT.glob("tests/*/README.md"))]


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def prose_of(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)


def links_of(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub("`[^`]*`", "", prose_of(page)))
    parts = [target.partition("#") for target in targets if "://" not in target]
    return [((page.parent / (path or page.name)).resolve(), anchor) for path, _, anchor in parts]


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall("^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_link_and_anchor_resolves(page):
    for path, anchor in links_of(page):
        assert path.exists() and (not anchor or anchor in anchors_of(path)), f"{path}#{anchor}"


def test_the_readme_links_every_page():
    assert set(ROOT.glob("docs/*.md")) <= {path for path, _ in links_of(manual.README)}


@pytest.mark.sweep
@pytest.mark.skipif("HF_HUB_OFFLINE" in os.environ, reason="the model must be downloaded")
def test_the_readme(capsys):
    """Its first two commands are CI's set-up, and the demo that test_front_doors.py runs."""
    manual.run_python(manual.README)
    assert "Paris" in capsys.readouterr().out
    _, generate = manual.examples(manual.README, "sh")
    assert "Paris" in manual.run_shell(generate)


def test_pytorch():
    names = manual.run_python("pytorch.md")
    expected = names["model"].cpu()(names["x"].cpu())
    assert_close([names["y"].cpu(), names["z"].cpu()], [expected, expected])
    assert json.loads(Path("trace.json").read_text())["traceEvents"]


def test_pytorchs_page_lists_torch_wick():
    table = prose_of(ROOT / "docs/pytorch.md").partition("| Subject | Names |")[2].split("\n\n")[0]
    listed = set(re.findall(r"`(\w+)", table))
    public = {name for name in dir(torch.wick) if not name.startswith("_")}
    assert listed <= public and set(torch.mps.__all__) & public <= listed


def test_moving_from_mps():
    names = manual.run_python("mps.md")
    assert names["y"].is_wick and names["y"].dtype == torch.bfloat16
    assert_close(names["weights"], names["model"].state_dict())


def test_the_page_on_mps_names_all_that_wick_lacks():
    page = prose_of(ROOT / "docs/mps.md")
    for theirs, ours in [(torch.mps, torch.wick), (torch.mps.profiler, torch.wick.profiler)]:
        assert [
            name for name in theirs.__all__ if not hasattr(ours, name) and name not in page
        ] == []


def test_quantization():
    names = manual.run_python("quantization.md")
    assert_close(names["y"], names["model"](names["x"]), rtol=0, atol=0.02)
    assert torch_wick.load("int8.pt2").measure()["weight_bytes"] < names["model"].weight.nbytes / 3


@pytest.mark.sweep
@pytest.mark.skipif(not torch.distributed.is_available(), reason="this torch has no gloo")
def test_training_with_a_process_group():
    code = "".join(manual.examples("training.md", "python"))
    code += "model(x).sum().backward(); print(model.module[2].bias.grad.item())"
    rank = dict(RANK="0", WORLD_SIZE="1", MASTER_ADDR="127.0.0.1", MASTER_PORT="0")
    result = run_python(code, **rank, GLOO_SOCKET_IFNAME="lo0" if IS_MACOS else "lo")
    assert result.stdout.split()[-1:] == ["64.0"], result.stderr


def numbers_from_c(before, example, after, **settings):
    """Runs an example inside main(). `after` prints numbers with show()."""
    Path("main.c").write_text(f"""
        #include <stdio.h>
        #include <wick/wick.h>
        static void show(const float *x, int count) {{ while (count--) printf("%g ", *x++); }}
        int main(void) {{ {before}\n{example}\n{after} }}
    """)
    headers = [f"-I{ROOT}/include", f"-I{PLAIN}/generated"]
    library = [f"-L{PLAIN}", f"-Wl,-rpath,{PLAIN}", "-lwick"]
    output_of(["cc", "-std=c11", "-Wall", "-Werror", *headers, "main.c", *library])
    return torch.tensor(list(map(float, output_of(["./a.out"], **settings).split())))


OPEN = "wk_scope *s = wk_scope_open(); wk_device *device = wk_device_get(s, NULL, 0);"


def test_scopes_in_c():
    example, _ = manual.examples("c.md", "c")
    assert (
        numbers_from_c("", example, "show(result[0], 2); show(result[1], 2);").tolist() == [0.5] * 4
    )


def test_programs_in_c():
    _, example = manual.examples("c.md", "c")
    save(lambda image: image.amax((2, 3)), (torch.ones(1, 3, 224, 224),), "model.pt2")
    before = (
        f"{OPEN} static float pixels[3][224][224] = {{{{{{1}}}}, {{{{2}}}}, {{{{3}}}}}}, scores[3];"
    )
    assert numbers_from_c(before, example, "show(scores, 3);").tolist() == [1, 2, 3]


@needs_opencl
def test_a_custom_kernel_in_c():
    source = manual.examples("dialect.md", "python")[0].split('"""')[1]
    before = f"""{OPEN} const char *source = {json.dumps(source)};
        wk_tensor *x = wk_ones(s, WK_DIMS(8, 1000), WK_BFLOAT16, device);
        x = wk_cumsum(s, x, 0, WK_DTYPE_NONE);
        wk_tensor *out = wk_neg(s, x);"""
    after = """static float y[8000];
        out = wk_mul(s, out, wk_ones(s, WK_DIMS(1), WK_FLOAT32, device));
        wk_tensor_to_host(s, out, y, sizeof y);
        show(y, 8000);"""
    actual = numbers_from_c(
        before, *manual.examples("dialect.md", "c"), after, WICK_DEVICE="opencl"
    )
    expected = F.rms_norm(torch.ones(8, 1000).cumsum(0), [1000], eps=1e-6)
    assert_close(actual, expected.flatten())


@pytest.mark.sweep
def test_installing_the_c_library(tmp_path, monkeypatch):
    monkeypatch.chdir(copy_of_tree(tmp_path / "wick"))
    printed = manual.run_shell(*manual.examples("c.md", "sh"), HOME=str(tmp_path))
    assert printed.endswith(output_of([PLAIN / "example_attention"]))
    (library,) = tmp_path.glob(f".local/lib/libwick.*{torch_wick.__version__}*")
    assert library.stat().st_size < 10e6


@pytest.mark.sweep
def test_adding_an_op_takes_only_its_row(tmp_path, monkeypatch):
    """An example that begins with a file's name is added to the end of that file."""
    page = "adding-an-op.md"
    use, *samples = manual.examples(page, "python")
    exec(use, before := {})
    assert len(before["trace"].spans) > 1

    monkeypatch.chdir(copy_of_tree(tmp_path / "wick"))
    for example in [*manual.examples(page, "c"), *samples]:
        heading, addition = example.split("\n", 1)
        path = Path(heading.split()[1])
        path.write_text(path.read_text() + addition)
    environment = Environment(tmp_path / "environment")
    environment.pip("install", "-C", "cmake.build-type=Debug", ".")  # the quickest to compile

    assert re.search(r"special_ndtr\.out +wk_ndtr", environment.run("wick", "ops"))
    for driver in ["cpu"] if IS_MACOS else ["cpu", "opencl"]:
        settings = dict(WICK_DEVICE=driver, WICK_CACHE_DIR=str(tmp_path / "cache"))
        kernels, values = environment.run("python", "-c", use, **settings).split(" ", 1)
        assert kernels == "1"
        assert json.loads(values) == pytest.approx([7.619853e-24, 0.5, 0.8413447], rel=1e-4, abs=0)
        (tests,) = manual.examples(page, "sh")
        report = manual.run_shell(tests, environment.folder / "bin", PYTHONPATH=None, **settings)
        assert int(re.search(r"(\d+) passed", report)[1]) > 8
