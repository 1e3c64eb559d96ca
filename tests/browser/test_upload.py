"""The user's own table on the Regression page."""

import base64
from xml.etree import ElementTree

import pytest

from tests.support.browser import User

FIRST = b"a,b,c\n1,2,9\n2,5,7\n4,3,8\n"
LARGE = FIRST + (b" " * 99_999 + b"\n") * 80  # exceeds the quota of sessionStorage
SECOND = b"time,mass\n10,20\n20,50\n40,30\n"


@pytest.fixture
def user(visit):
    user = visit("regression?tab=data")
    user.upload(FIRST, "first.csv")
    return user


def get_selected_label(user, name):
    return user.page.locator(f"select[data-name={name}] option:checked").inner_text()


def test_upload_replaces_previous_file(user):
    user.page.get_by_label("Column for y").select_option("c")
    assert "y is 'c'" in user.wait_until_idle().get_text("caption")
    user.upload(SECOND, "second.csv")
    assert "second.csv: Read 3 rows" in user.get_text("caption")
    assert get_selected_label(user, "y_column") == "Auto: mass"


def test_forget_restores_example(user):
    user.click("Forget this data")
    assert "example" in user.get_figure("curve").locator("h2").inner_text()
    assert get_selected_label(user, "x_column") == "Auto: minutes"


def test_refused_paste_removes_fit(user):
    user.page.get_by_label("Paste cells").fill("no numbers here")
    user.page.get_by_label("Paste cells").blur()
    user.wait_for_text("Nothing is fitted")
    assert user.get_figure("curve").count() == 0
    assert "The pasted text" in user.get_text("panel")


def test_column_names_stay_text(user):
    user.upload(b'"Size 5""",currentColor <b>\n1,2\n2,5\n4,3\n')
    titles = user.get_figure("curve").locator(".xtitle, .ytitle")
    assert titles.all_text_contents() == ['Size 5"', "currentColor <b>"]
    assert "currentColor <b>" in ElementTree.fromstring(user.download("curve", "SVG")).itertext()
    assert user.download("curve", "CSV").startswith(
        b'\xef\xbb\xbf"Size 5""",currentColor <b>: mean,'
    )


def list_stored_content(user):
    """Return the start of each item that outlives the tab."""
    return user.page.evaluate("""async () => [...Object.values(localStorage), ...await Promise.all(
        (await caches.keys()).map(async (cacheName) =>
            (await (await caches.match("/nngp-upload", { cacheName })).text()).slice(0, 1000)))]""")


@pytest.mark.parametrize("content", [FIRST, LARGE], ids=["small", "large"])
def test_reload_keeps_upload_in_its_tab(user, content):
    user.upload(content, "mine.csv")
    user.page.get_by_label("Column for y").select_option("c")
    user.wait_until_idle().reload()
    assert "mine.csv: Read 3 rows" in user.get_text("caption")
    assert get_selected_label(user, "y_column") == "c"
    other = user.open_tab(user.page.url)
    assert "The example" in other.get_text("caption")
    assert base64.b64encode(content[:12]).decode() not in str(list_stored_content(other))
    user.click("Forget this data")
    assert list_stored_content(other) == []
    assert "The example" in user.reload().get_text("caption")


def test_reopened_tab_has_no_upload(user):
    """A browser restores the sessionStorage of a tab that was closed some time ago."""
    user.page.add_init_script("sessionStorage['nngp-upload -1 unload time'] -= 120_000")
    assert "The example" in user.reload().get_text("caption")
    assert "Your data was not kept" in user.get_text("alert")
    assert "first.csv" not in user.page.evaluate("JSON.stringify(sessionStorage)")


def test_iframes_keep_separate_uploads(visit, server):
    page, body = visit("").page, 2 * '<iframe src="/regression?tab=data" width=1000></iframe>'
    page.route("**/course", lambda route: route.fulfill(body=body, content_type="text/html"))
    page.goto(f"{server.url}/course")
    User(page.main_frame.child_frames[0]).wait_until_idle().upload(FIRST, "first.csv")
    page.reload()
    users = [User(frame).wait_until_idle() for frame in page.main_frame.child_frames]
    assert ["first.csv" in user.get_region("caption").text_content() for user in users] == [
        True,
        False,
    ]


def test_blocked_storage_is_reported(user):
    user.block_storage()
    user.upload(SECOND, "second.csv")
    assert "second.csv: Read 3 rows" in user.get_text("caption")
    assert "cannot keep your data" in user.get_text("alert")


def test_bad_line_keeps_typed_points(visit):
    user = visit("regression?points=0_1")
    user.open_disclosure("Edit the points as text")
    box = user.page.get_by_label("One point a line")
    box.fill("0.5 1\n1 oops")
    box.blur()
    assert "Line 2 must be two numbers" in user.wait_until_idle().get_text("notices")
    user.enter("depth", "2")
    assert box.input_value() == "0.5 1\n1 oops"
    box.fill("0.5 1\n1 2")
    box.blur()
    assert user.wait_until_idle().query["points"] == "0.5_1*1_2"
