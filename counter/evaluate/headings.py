"""Understand the words of a manual count: its headings, and the lines, directions and classes that it names."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field

from counter.config import VEHICLES, Site
from counter.core.errors import InputError, suggestion
from counter.counting.junction import possible_movements

ALL, BOTH, VEHICLE = "all", "both", "vehicle"
LONGEST_HEADING = 50  # words
HEADINGS = {  # in order of preference, where a sheet has two for the same thing
    "name": ("line", "line name", "name", "movement", "screenline", "gate", "location"),
    "direction": ("direction", "dir", "way", "in out"),
    "class": ("class", "vehicle class", "vehicle type", "type", "road user", "mode", "group", "category"),
    "count": ("count", "manual count", "manual", "counts", "volume", "number", "quantity", "total"),
    "start": ("start", "start time", "from", "interval", "period"),
    "end": ("end", "end time", "to", "until"),
    "time": ("time s", "seconds", "time", "video time", "elapsed", "timestamp", "date time", "datetime"),
    "date": ("date",),
    "unsure": ("unsure", "optional"),
}
DIRECTIONS = {"in": "in", "inbound": "in", "out": "out", "outbound": "out", "both": BOTH}
SYNONYMS = {
    "pedestrian": ("person", "people", "ped"),
    "bicycle": ("bike", "cycle", "cyclist"),
    "motorcycle": ("motorbike",),
    "truck": ("lorry", "lorries"),
}


def plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def is_total(text: str) -> bool:
    return bool(re.fullmatch(r"(grand |sub ?)?totals?|sum", plain(text)))


def members(label: str, classes: Sequence[str]) -> list[str]:
    """The counted classes that a manual count's class stands for."""
    if label in classes:
        return [label]
    return [name for name in classes if label == ALL or name in VEHICLES]


@dataclass
class Header:
    """What each column of a sheet holds."""

    width: int  # the last column that has a heading
    fields: dict[str, int] = field(default_factory=dict)  # the column of each key of HEADINGS
    counts: dict[int, dict[str, str]] = field(default_factory=dict)  # columns such as `cars` or `north in`
    unknown: dict[int, str] = field(default_factory=dict)


class Vocabulary:
    """The words that a sheet may use for a site's lines, directions and classes."""

    def __init__(self, site: Site, classes: Sequence[str]) -> None:
        self.movements = [movement.code for movement in possible_movements(site)]
        self.names = [*site.lines, *self.movements]
        labels = [ALL, *[VEHICLE] * bool(set(classes) & set(VEHICLES)), *classes]
        spellings = [(word, label) for label in labels for word in SYNONYMS.get(label, ())]
        spellings += [(plain(label), label) for label in labels]
        self._choices = {"name": self.names, "direction": ["in", "out", BOTH], "class": labels}
        self._words = {
            "name": {plain(name): name for name in self.names},
            "direction": DIRECTIONS,
            "class": {word + ending: label for ending in ("es", "s", "") for word, label in spellings},
        }

    def knows(self, key: str, text: str) -> bool:
        return text in self._choices[key] or plain(text) in self._words[key]

    def read(self, key: str, text: str) -> str:
        if not self.knows(key, text):
            noun = "line" if key == "name" else key
            problem = f"there is no {noun} {text!r}" if text else f"the {noun} is missing"
            raise InputError(f"{problem}; {suggestion(text, self._choices[key])}")
        return text if text in self._choices[key] else self._words[key][plain(text)]

    def header(self, cells: list[str]) -> Header | None:
        """None for a row that is not the headings, such as a title above them."""
        header = Header(max(column for column, cell in enumerate(cells) if cell))
        words = [plain(cell) for cell in cells]
        for key, spellings in HEADINGS.items():
            if found := next((spelling for spelling in spellings if spelling in words), None):
                if words.count(found) > 1:
                    raise InputError(f"two columns are headed {cells[words.index(found)]!r}")
                header.fields[key] = words.index(found)
        for column, word in enumerate(words):
            if word and not any(word in spellings for spellings in HEADINGS.values()):
                if (meaning := self._meaning(word.split())) and not meaning.keys() & header.fields.keys():
                    header.counts[column] = meaning
                else:
                    header.unknown[column] = cells[column]
        known = len(header.fields) + len(header.counts)
        countable = header.counts or header.fields.keys() & {"count", "time"}
        has_values = any(text[0].isdigit() for text in header.unknown.values())
        return header if countable and (known > 1 or not header.unknown) and not has_values else None

    def _meaning(self, words: list[str]) -> dict[str, str] | None:
        """What a heading made only of a line, a direction and a class, in any order, says of its column."""
        for length in range(len(words) if len(words) <= LONGEST_HEADING else 0, 0, -1):
            for key, known in self._words.items():
                if value := known.get(" ".join(words[:length])):
                    rest = self._meaning(words[length:]) if len(words) > length else {}
                    return {key: value} | rest if rest is not None and key not in rest else None
        return None
