"""The ways to start the server."""

import http.client
import sys

import psutil
import pytest

from nngp_core.runtime.paths import ASSETS, DASHBOARD
from tests.support.processes import NNGP_COMMAND, find_free_port, run_server

COOLING = (ASSETS / "cooling.csv").read_bytes()


def list_connected_hosts(server):
    connections = psutil.Process(server.pid).net_connections()
    return {address.ip for c in connections for address in (c.laddr, c.raddr) if address}


def test_streamlit_run_under_a_path(visit):
    command = [sys.executable, "-m", "streamlit", "run", "app.py", "--server.baseUrlPath=demo"]
    with run_server(command, port_flag="--server.port", cwd=DASHBOARD) as server:
        user = visit(f"{server.url}/demo/regression?depth=2")
        assert user.query["depth"] == "2"
        assert user.get_figure("posterior").is_visible()
        user.go_to_page("Kernel")
        assert user.path == "/demo/kernel"
        user.click("Share")
        assert user.page.get_by_label("The link holds").input_value() == user.page.url
        assert list_connected_hosts(server) == {"127.0.0.1"}


def test_wheel_serves_under_a_base_path(visit, installed_wheel):
    names = {path.name.split("-")[0] for path in installed_wheel.iterdir()}
    assert names == {"nngp_core", "nngp_explorer"}
    with run_server([*NNGP_COMMAND, "--base-path", "/demo"], cwd=installed_wheel) as server:
        user = visit(f"{server.url}/demo")
        assert user.query["lesson"] == "course"
        user.go_to_page("Uncertainty")
        assert user.get_figure("scatter").is_visible()


def test_page_survives_a_restart(visit):
    port = find_free_port()
    with run_server(port=port) as server:
        user = visit(f"{server.url}/regression?tab=data")
        user.upload(COOLING + b"95,20\n")
        user.go_to_page("Kernel")
        user.enter("depth", "9")
        user.is_disconnected = True
    with run_server(port=port):
        user.enter("x1", "1.5")
        assert (user.path, user.query["depth"], user.query["x1"]) == ("/kernel", "9", "1.5")
        user.go_to_page("Regression")
        user.click("Your data", "tab")
        user.wait_for_text("19 rows")


def test_visitors_are_independent(visit):
    first, second = visit("kernel"), visit("kernel")
    first.enter("depth", "17")
    second.go_to_page("Prior")
    assert second.query["depth"] != "17"


@pytest.mark.parametrize(("host", "status"), [("localhost", 200), ("other.example", 403)])
def test_host_header(server, host, status):
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", "/", headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()


def test_upload_through_the_documented_nginx(visit, server, find_program, tmp_path):
    port = find_free_port()
    config = (DASHBOARD / "docs" / "nginx.conf").read_text()
    config = config.replace("listen 8080", f"listen 127.0.0.1:{port}")
    for documented in (8601, 8602):
        config = config.replace(f":{documented};", f":{server.port};")
    (tmp_path / "nginx.conf").write_text(config)
    nginx = find_program("nginx", "/usr/sbin/nginx")
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-g", "daemon off;"]
    with run_server(command, port=port, port_flag=None) as proxy:
        user = visit(f"{proxy.url}/regression?tab=data")
        user.upload(COOLING + b"95,20\n")
        user.wait_for_text("19 rows")
