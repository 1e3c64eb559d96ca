import json
import subprocess
import sys
from functools import partial
from itertools import count
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from nngp_core import ConvNetwork, Network
from nngp_core.cli import main
from nngp_core.experiments import evaluate, reproduce
from nngp_core.runtime import memory, progress
from pages.hosts.streamlit import access


def run_command(command, *paths):
    return CliRunner().invoke(main, [*command.split(), *map(str, paths)], catch_exceptions=False)


@pytest.mark.slow
def test_evaluate_json():
    result = run_command(
        "evaluate --dataset mnist --train 1000 --test 10000 --depth 3 --sigma-w 1.4 --sigma-b 0.3 "
        "--activation relu --json"
    )
    expected = {"accuracy": 0.926, "mse": 0.021, "correlation": 0.98}
    assert json.loads(result.stdout) == pytest.approx(expected, abs=0.005)
    assert result.stderr.startswith("jitter      2.19e-12")


def test_long_evaluation_states_its_estimate(monkeypatch):
    clock = SimpleNamespace(monotonic=partial(next, count(step=3600)))
    monkeypatch.setattr(progress, "time", clock)
    result = run_command("evaluate --architecture conv --depth 1 --train 100 --test 100 --json")
    assert result.stderr.startswith("Estimated time remaining: about ")
    assert "accuracy" in json.loads(result.stdout)


def test_evaluate_paper_grid():
    network = f"--depth 100 --sigma-w {3.99**0.5} --sigma-b {2**0.5} --activation tanh"
    lines = run_command(f"evaluate --train 200 {network} --kernel-method paper-grid").stdout
    assert "accuracy    0.8277  (paper 0.8277)" in lines
    assert "jitter      0.0001" in lines


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "network"),
    [
        ("--residual-scale 0.5 --layer-norm", Network(1, residual_scale=0.5, layer_norm=True)),
        ("--architecture conv --filter-size 2", ConvNetwork(1, filter_size=2)),
    ],
)
def test_evaluate_architecture(options, network):
    result = run_command(f"evaluate --train 100 --test 100 --depth 1 --json {options}")
    assert json.loads(result.stdout)["mse"] == evaluate.evaluate(network, train=100, test=100).mse


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("evaluate --sigma-w nan", "sigma_w must be a number from 0.1 to 4"),
        ("evaluate --train 105", "train must be a multiple of 10"),
        ("evaluate --residual-scale nan", "residual_scale must be a number"),
        ("evaluate --readout pool", "--readout does not apply to --architecture dense"),
        ("evaluate --architecture conv --layer-norm", "--layer-norm does not apply"),
        ("evaluate --depth 1 --depth=2", "--depth is given 2 times"),
        ("--port 1 --port 2 evaluate", "--port is given 2 times"),
        ("reproduce --max-train 5", "--max-train must be at least 100"),
    ],
)
def test_input_error_message(command, message):
    result = run_command(command)
    assert result.exit_code != 0
    assert message in result.stderr


def test_internal_error_propagates(monkeypatch):
    def fail(*args, **kwargs):
        raise ValueError("internal failure")

    monkeypatch.setattr(evaluate, "evaluate", fail)
    with pytest.raises(ValueError, match="internal failure"):
        run_command("evaluate")


def test_reproduce_preserves_unrelated_file(tmp_path):
    path = tmp_path / "notes.txt"
    path.write_text("time,temperature")
    assert "is not a file of results" in run_command("reproduce --output", path).stderr
    assert path.read_text() == "time,temperature"


def test_reproduce_unwritable_output(tmp_path):
    result = run_command("reproduce --dataset mnist --output", tmp_path / "missing" / "rows.jsonl")
    assert "No such file or directory" in result.stderr


@pytest.mark.slow
def test_reproduce_resumes(tmp_path, monkeypatch):
    path, compute, computed = tmp_path / "rows.jsonl", reproduce.compute, []
    command = "reproduce --max-train 100 --dataset mnist --model nngp"

    def interrupt_second_row(row, kernel_method):
        computed.append((row.net.activation, kernel_method))
        if len(computed) == 2:
            raise KeyboardInterrupt
        return compute(row, kernel_method)

    monkeypatch.setattr(reproduce, "compute", interrupt_second_row)
    assert run_command(f"{command} --output", path).exit_code == 1
    assert run_command(f"{command} --output", path).exit_code == 0
    output = run_command(f"{command} --kernel-method paper-grid --output", path).stdout
    assert "0.7736  0.7736" in output
    assert computed[2:] == [("tanh", "exact"), ("relu", "paper-grid"), ("tanh", "paper-grid")]
    assert reproduce.read(path)["mnist-100-nngp-tanh"].accuracy == 0.7588


def test_reproduce_checks_memory_first(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "get_available_memory", lambda: 8e9)
    result = run_command("reproduce --dataset mnist --output", tmp_path / "rows.jsonl")
    assert "train = 50000 needs" in result.stderr
    assert reproduce.read(tmp_path / "rows.jsonl") == {}


@pytest.mark.slow
def test_help_imports_only_required_libraries():
    """The list is exact, so it also fails for a library that becomes a dependency later."""
    code = """
import sys, cachetools, numpy, scipy.linalg, scipy.special
preloaded = {name.partition(".")[0] for name in sys.modules} | sys.stdlib_module_names
from nngp_core.cli import main
main(["--help"], standalone_mode=False)
print(sorted({name.partition(".")[0] for name in sys.modules} - preloaded))
"""
    output = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert output.splitlines()[-1] == "['click', 'nngp_core', 'pages']"


@pytest.mark.slow
def test_public_host_prints_shared_address(monkeypatch):
    launches = []
    monkeypatch.setattr(access, "list_network_addresses", lambda: ["192.0.2.7"])
    monkeypatch.setattr("streamlit.web.cli.main", launches.append)
    assert "Share with your class: http://192.0.2.7:8501" in run_command("--host 0.0.0.0").stdout
    assert "Share" not in run_command("").stdout
    assert "--server.address=127.0.0.1" in launches[-1]
