"""The current page and state, and what a visitor's settings carry from page to page."""

from nngp_core import InputError, critical_sigma_w
from pages.model.context import Upload
from pages.model.links import Query, encode_query, split_link
from pages.model.messages import describe_error
from pages.model.migration import migrate_link
from pages.model.page import TAB, Page, Pages
from pages.model.setting_types import PointsSetting
from pages.model.settings import GLOBAL, LESSON, PAGE_NETWORK, PIN, PRESENT, SIGMA_W
from pages.model.state import State

_NETWORK_NAMES = frozenset(setting.name for setting in PAGE_NETWORK)
_GLOBAL_NAMES = frozenset(setting.name for setting in GLOBAL)


class Navigator:
    """`messages` describe the invalid values in the latest change."""

    def __init__(self, pages: Pages) -> None:
        self._pages = pages
        self._modified: set[str] = set()  # the settings that a change of tab must keep
        self._user_network: Query = {}  # the modified ones of the network
        self._lesson_network: Query = {}  # it is not the visitor's until they change it
        self._shared: dict[str, str] = {}  # the settings that follow from page to page
        self._saved: dict[str, Query] = {}  # each page's tab and other modified settings, by path
        self.upload: Upload | None = None
        self.private_settings: Query = {}
        self.page = self._home = next(iter(pages.values()))
        self.state, self.messages = self.page.open({})

    def open(self, path: str, query: Query) -> None:
        """Go to exactly the state that a link names."""
        path, query = migrate_link(path, query)
        page = self._find_page(path)
        state, messages = page.open(query)
        if path not in self._pages:
            messages.append(f"There is no page “/{path[:40]}”. This is the first page.")
        # A link cannot mark a modified value that equals its tab's default, so Back would lose it.
        saved = self._saved.get(page.path, {})
        self._modified = {name for name, _ in saved.items() & state.formatted_values.items()}
        self._commit(page, state.apply(self.private_settings)[0], messages)

    def follow(self, link: str, exact: bool) -> None:
        """Follow a link inside the dashboard. Unless `exact`, it changes only what it names."""
        path, query = migrate_link(*split_link(link))
        if exact:
            self.open(path, {PRESENT.name: self.state[PRESENT], **query})
            return
        if path != self.page.path or not query:
            self._restore(self._find_page(path))
        self.change(query)

    def change(self, changes: Query) -> None:
        state = self.state
        if changes.get(TAB, state.values[TAB]) != state.values[TAB]:
            state = self._apply_defaults(changes[TAB])
        changed, messages = state.apply(changes)
        self._modified |= _find_differences(changed, state)
        self._commit(self.page, changed, messages)

    def reset(self) -> None:
        """Restore the tab's defaults, but keep the visitor's data and lesson."""
        kept = _GLOBAL_NAMES | {
            name
            for name, setting in self.page.settings.items()
            if setting.shared or setting.private or isinstance(setting, PointsSetting)
        }
        self._modified &= kept - _NETWORK_NAMES
        self._commit(self.page, self._apply_defaults(self.state.values[TAB]), [])

    def pin(self) -> None:
        query = {k: text for k, text in self.state.query.items() if k not in _GLOBAL_NAMES}
        self.change({PIN.name: encode_query(query)})

    def move_to_edge_of_chaos(self) -> None:
        try:
            network = self.state.network
            sigma_w = critical_sigma_w(network.activation, network.sigma_b)
        except InputError as error:
            self.messages = [describe_error(error)]
            return
        if SIGMA_W.minimum <= sigma_w <= SIGMA_W.maximum:
            self.change({SIGMA_W.name: SIGMA_W.format(sigma_w)})
        else:
            self.messages = [f"The edge of chaos is at σ_w = {sigma_w:.3g}, beyond the slider."]

    def set_upload(self, upload: Upload | None, settings: Query) -> None:
        """Replace the visitor's file, and the private `settings`, which described the last."""
        self.upload, self.private_settings = upload, settings
        defaults = {n: s.format(s.default) for n, s in self.page.settings.items() if s.private}
        self.change({**defaults, **settings})

    def _find_page(self, path: str) -> Page:
        return self._pages.get(path, self._home)

    def _restore(self, page: Page) -> None:
        """Go to `page` as the visitor left it, with their network and shared settings."""
        saved = self._saved.get(page.path, {})
        state = page.create_default_state(saved.get(TAB, ""))
        self._modified = {*saved, *self._user_network}
        changes = {**saved, **self._shared, **self.private_settings, **self._user_network}
        self._commit(page, state.apply(changes)[0], [])

    def _apply_defaults(self, tab_name: str) -> State:
        """Return the state in which the unmodified settings have the defaults of `tab_name`."""
        defaults = self.page.create_default_state(tab_name).formatted_values
        names = defaults.keys() - self._modified - {TAB}
        return self.state.apply({name: defaults[name] for name in names})[0]

    def _commit(self, page: Page, state: State, messages: list[str]) -> None:
        self.page, self.state, self.messages = page, state, messages
        values = state.formatted_values
        self._shared[PRESENT.name] = state[PRESENT]
        private = {name: values[name] for name, setting in page.settings.items() if setting.private}
        self.private_settings = {**self.private_settings, **private}
        self._modified |= _find_differences(state, page.create_default_state(values[TAB]))
        if self._modified & _NETWORK_NAMES:  # what the tab shows of the network is kept as a whole
            self._modified |= {setting.name for setting in page.get_tab(state).network_controls}
        network = {name: values[name] for name in _NETWORK_NAMES}
        if state[LESSON]:  # leaving a lesson brings the visitor's own settings back
            self._lesson_network = network
            return
        if network != self._lesson_network:
            self._user_network = {name: values[name] for name in self._modified & _NETWORK_NAMES}
            self._lesson_network = {}
        self._shared |= {n: values[n] for n, s in page.settings.items() if s.shared}
        saved_names = self._modified - _NETWORK_NAMES - private.keys()
        self._saved[page.path] = {name: values[name] for name in (TAB, *saved_names)}


def _find_differences(state: State, other: State) -> set[str]:
    """Return the names of the settings whose values differ."""
    return {name for name, _ in state.formatted_values.items() - other.formatted_values.items()}
