"""A session with a client that decodes its messages, as the browser does."""

import json
import re
from html import unescape

from nngp_core.runtime.paths import ASSETS
from pages.model.context import AssetLoader, HostLimits
from pages.model.links import split_link
from pages.scheduler.base import BaseScheduler, InlineScheduler
from pages.session import Session
from tests.support.messages import decode_message


class DeferredScheduler(BaseScheduler):
    def __init__(self):
        super().__init__()
        self.queue = []

    def start(self, job):
        self.queue.append(job)

    def wait(self, job, timeout):
        pass


class Client:
    def __init__(
        self, pages, link="", scheduler=None, lesson_directory=None, storage=None, limits=None
    ):
        assets = AssetLoader(ASSETS, lesson_directory)
        limits = limits or HostLimits(uses_recordings=False)
        self.session = Session(pages, scheduler or InlineScheduler(), assets, limits)
        self.parts, self.storage = {}, {} if storage is None else storage
        self.send("open", link=link)

    def send(self, event_type, **fields):
        event = {"type": event_type, "responses": json.dumps(self.storage), **fields}
        header, _ = decode_message(self.session.handle(event))
        self.storage |= header["reply"]["changedResponses"]
        for key in header["removed"]:
            del self.parts[key]
        self.parts |= {key: value for key, (_, value) in header["parts"].items()}
        self.changed_keys, self.reply = set(header["parts"]), header["reply"]
        return self

    def download_figure(self, figure, file_format="svg", has_title=True):
        """Return the Plotly figure from which the browser writes the file, in a dark theme."""
        colors = {"foreground": "rgb(230, 233, 239)", "background": "rgb(18, 21, 27)"}
        self.send("download", figure=figure, format=file_format, hasTitle=has_title, **colors)
        return json.loads(self.reply["download"]["text"])

    def type_response(self, text):
        key = re.search('data-response="([^"]*)"', self.parts["region/lesson"])[1]
        self.storage[unescape(key)] = [text]
        return self.change()

    def click(self, region, pattern):
        """Send the event of the first element whose start tag matches `pattern`."""
        html = self.parts[f"region/{region}"]
        tag = re.search(f"{pattern}[^>]*>", html)
        start = html.rindex("<", 0, tag.end())
        event = json.loads(unescape(re.search('data-event="([^"]*)"', html[start : tag.end()])[1]))
        return self.send(event.pop("type"), **event)

    def press(self, key):
        return self.click("steps", f'data-key="{key}"')

    def change(self, **changes):
        return self.send("change", changes={name: str(v) for name, v in changes.items()})

    def navigate(self, link, exact=False):
        return self.send("navigate", link=link, exact=exact)

    @property
    def query(self):
        return split_link(self.reply["link"])[1]

    def get_text(self, region):
        text = re.sub(r"<[^>]*>", "", self.parts[f"region/{region}"])
        return unescape(" ".join(text.split()))
