"""What a tab shows, as plain data. Text is inline Markdown unless a comment says otherwise."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

from pages.model.figure import Figure
from pages.model.links import Query
from pages.model.readout import Readout
from pages.model.setting_types import IntegerSetting, NumberSetting, PointsSetting, Setting

type Action = Literal["reset", "pin", "edge_of_chaos", "clear_upload"]


@dataclass(frozen=True)
class Button:
    """It applies `changes`, or an `action`. With neither it is disabled."""

    label: str
    changes: Query = field(default_factory=dict)
    _: KW_ONLY
    action: Action | None = None
    primary: bool = False  # the one thing to try next


@dataclass(frozen=True)
class PlayButton:
    """It runs the slider of `setting`, which must be shown, through its range."""

    setting: NumberSetting | IntegerSetting
    seconds: float = 8.0
    label: str = "Play"


@dataclass(frozen=True)
class Link:
    """It changes only the settings that `target` names; if `exact`, it resets the others."""

    label: str
    target: str  # such as "prior?width=2"
    exact: bool = False


@dataclass(frozen=True)
class Menu:
    label: str
    items: Sequence[Button | Link]


@dataclass(frozen=True)
class Select:
    """A drop-down list for a setting whose options depend on the data."""

    setting: Setting[Any]
    options: Mapping[str, str]  # value: label, in plain text


@dataclass(frozen=True)
class FileInput:
    """A file picker and a box for pasted cells. They set the session's upload."""

    extensions: Sequence[str]
    max_bytes: int


@dataclass(frozen=True)
class PointsInput:
    """A text box with one point a line."""

    setting: PointsSetting


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Paragraph:
    text: str


@dataclass(frozen=True)
class Alert:
    text: str  # plain text


@dataclass(frozen=True)
class Copyable:
    """A read-only text box with a Copy button."""

    label: str
    text: str  # plain text


@dataclass(frozen=True)
class TextTable:
    """Its text is plain, so it may quote a user."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Button | Link]]
    highlighted_row: int | None = None


@dataclass(frozen=True)
class Disclosure:
    """Elements that are folded away under a label."""

    label: str
    elements: Sequence[Element]


@dataclass(frozen=True)
class Term:
    """A symbol of an equation. Pointing at it highlights the marks that it names."""

    latex: str
    meaning: str
    value: str
    color: str
    mark_names: Sequence[str] = ()


@dataclass(frozen=True)
class Equation:
    name: str
    terms: Sequence[Term | str]  # each string is the LaTeX between terms


type Control = Setting[Any] | Select | FileInput | PointsInput
type Element = (
    Control | Button | PlayButton | Link | Menu
    | Heading | Paragraph | Alert | Copyable | TextTable | Disclosure
)  # fmt: skip


@dataclass(frozen=True)
class View:
    figures: Sequence[Figure] = ()
    _: KW_ONLY
    answer: str = ""  # one sentence above the figures, computed from what they show
    equations: Sequence[Equation] = ()
    caption: str = ""  # below the figures; presenter mode hides it
    readouts: Sequence[Readout] = ()
    warnings: Sequence[str] = ()  # shown in presenter mode too
    notes: Sequence[str] = ()  # plain text after the caption, so they may quote a user
    buttons: Sequence[Button | PlayButton | Link | Menu] = ()
    controls: Sequence[Control] = ()  # beside the tab's own: those that depend on other settings
    hidden_controls: Sequence[Setting[Any]] = ()  # those that change nothing at these settings
    panel: Sequence[Element] = ()  # beside the figures
    panel_width: float = 1.0  # its share of the row
    footer: Sequence[Element] = ()  # below the caption
    pin_note: str = ""  # plain text; the session sets it
    code: str = ""  # computes each figure's numbers in a variable of its name
    # The expressions that the ending of `code` passes to `build_figure`, by keyword.
    code_arguments: Mapping[str, str] = field(default_factory=dict)
