"""The user's own table on the Regression page."""

from xml.etree import ElementTree

import pytest

FIRST = b"a,b,c\n1,2,9\n2,5,7\n4,3,8\n"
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
