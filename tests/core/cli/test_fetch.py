from click.testing import CliRunner

from nngp_core.cli import main
from nngp_core.data import cifar


def test_fetch_mnist():
    assert "MNIST is ready" in CliRunner().invoke(main, ["fetch", "mnist"]).stdout


def test_damaged_archive_error(tmp_path, monkeypatch):
    monkeypatch.setenv("NNGP_DATA_DIR", str(tmp_path))
    (tmp_path / cifar.ARCHIVE_NAME).write_bytes(b"truncated")
    result = CliRunner().invoke(main, ["fetch", "cifar10"])
    assert f"{tmp_path / cifar.ARCHIVE_NAME} is damaged" in result.stderr
