"""`streamlit run app.py` behind nginx mocks of services that strip a prefix."""

import http.client
import sys
from urllib.parse import urlsplit

import pytest

from nngp_core.runtime.paths import ASSETS, DASHBOARD
from tests.support.browser import User
from tests.support.processes import find_free_port, run_server

HUB_PREFIX, CLOUD_PREFIX = "/user/ada/proxy/8501/", "/~/+/"
ALLOWED_HOST = "hub.example.org"
CLOUD_PAGE = """<!doctype html><link rel="icon" href="data:,"><body style="margin: 0">
<iframe style="border: 0; width: 100vw; height: 99vh" src="/~/+$request_uri"
  sandbox="allow-forms allow-modals allow-popups allow-same-origin allow-scripts allow-downloads">
</iframe>"""
NGINX_CONFIG = """
pid nginx.pid;
error_log stderr;
events {{}}
http {{
    access_log off;
    client_body_temp_path uploads;
    proxy_temp_path proxied;
    server {{
        listen 127.0.0.1:{port};
        location {prefix} {{
            proxy_pass {upstream}/;
            proxy_http_version 1.1;
            proxy_set_header Host $http_host;
            proxy_set_header Upgrade $http_upgrade;
            proxy_set_header Connection $http_connection;
            proxy_buffering off;
        }}
        location / {{
            default_type text/html;
            return {response};
        }}
    }}
}}"""


@pytest.fixture(scope="module")
def upstream():
    command = [sys.executable, "-m", "streamlit", "run", "app.py"]
    command += ["--server.allowedHosts", ALLOWED_HOST, "--server.allowedHosts", "127.0.0.1"]
    with run_server(command, port_flag="--server.port", cwd=DASHBOARD) as server:
        yield server


@pytest.fixture(params=[HUB_PREFIX, CLOUD_PREFIX], ids=["jupyterhub", "cloud"])
def public_url(request, upstream, find_program, tmp_path):
    port, is_cloud = find_free_port(), request.param == CLOUD_PREFIX
    response = f"200 '{CLOUD_PAGE}'" if is_cloud else "404"
    config = NGINX_CONFIG.format(
        port=port, prefix=request.param, upstream=upstream.url, response=response
    )
    (tmp_path / "nginx.conf").write_text(config)
    nginx = find_program("nginx", "/usr/sbin/nginx")
    command = [nginx, "-p", tmp_path, "-c", "nginx.conf", "-g", "daemon off;"]
    with run_server(command, port=port, port_flag=None) as proxy:
        yield proxy.url + ("/" if is_cloud else HUB_PREFIX)


def find_view(user):
    iframe = user.page.query_selector("iframe")
    return User(iframe.content_frame() if iframe else user.page).wait_until_idle()


def test_links_history_sharing_and_upload(browser, public_url):
    prefix = urlsplit(public_url).path
    with browser.new_context(viewport={"width": 1366, "height": 768}) as context:
        context.set_default_timeout(90_000)
        user = User(context.new_page())
        user.page.goto(f"{public_url}regression?tab=data&depth=2")
        view = find_view(user)
        assert view.get_text_box("depth").input_value() == "2"
        view.upload((ASSETS / "cooling.csv").read_bytes() + b"95,20\n")
        view.enter("depth", "5")

        user.page.reload()
        view = find_view(user)
        assert view.get_text_box("depth").input_value() == "5"
        view.wait_for_text("19 rows")

        view.go_to_page("Kernel")
        assert user.path == f"{prefix}kernel"
        user.page.evaluate("history.back()")
        view.wait_for_text("19 rows")
        assert user.path == f"{prefix}regression"

        view.click("Share")
        link = urlsplit(view.page.get_by_label("The link holds").input_value())
        assert (link.path, link.query) == (user.path, urlsplit(user.page.url).query)
        user.page.goto(public_url)
        assert find_view(user).query["lesson"] == "course"
    assert user.errors == []
    assert user.hosts == {"127.0.0.1"}


@pytest.mark.parametrize("public_url", [HUB_PREFIX], indirect=True)
@pytest.mark.parametrize(("host", "status"), [(ALLOWED_HOST, 200), ("other.example.org", 403)])
def test_host_name_setting(public_url, host, status):
    connection = http.client.HTTPConnection(urlsplit(public_url).netloc)
    connection.request("GET", HUB_PREFIX, headers={"Host": host})
    assert connection.getresponse().status == status
    connection.close()
