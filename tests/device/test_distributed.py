"""Two ranks on this machine's loopback."""

import socket
import sys

import pytest
import torch
from support import IS_MACOS, ROOT, run


@pytest.mark.slow_to_compile
@pytest.mark.skipif(not torch.distributed.is_available(), reason="this torch has no gloo")
def test_two_ranks_agree_with_the_cpu():
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = ["--nproc-per-node=2", "--master-addr=127.0.0.1", f"--master-port={port}"]
    result = run(
        [
            sys.executable,
            "-m",
            "torch.distributed.run",
            *options,
            "--local-addr=127.0.0.1",
            ROOT / "tests/support/two_ranks.py",
        ],
        GLOO_SOCKET_IFNAME="lo0" if IS_MACOS else "lo",
        PYTHONSAFEPATH="1",  # or the script's neighbours would hide modules of the same names
        timeout=200,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("agrees") == 2
