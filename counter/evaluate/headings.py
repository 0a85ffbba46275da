"""Understand the words of a manual count: its headings, and the lines, directions and classes that it names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

from counter.config import PEOPLE, VEHICLES, Site
from counter.core.errors import InputError, suggestion
from counter.counting.junction import MOVEMENTS, POINTS, TURNS, Movement, possible_movements
from counter.counting.movements import CROSSING

ALL, BOTH, VEHICLE, MOTOR_VEHICLE = "all", "both", "vehicle", "motor vehicle"
WITH_U_TURNS = "with U-turns"  # the direction of a left turn in UTDF, which has no column for them
LONGEST_HEADING = 50  # words
HEADINGS = {  # in order of preference, where a sheet has two for the same thing
    "name": ("line", "line name", "name", "approach", "leg", "crosswalk", "movement", "screenline", "gate", "location"),
    "turn": ("turn", "movement"),
    "direction": ("direction", "dir", "way", "in out"),
    "class": ("class", "vehicle class", "vehicle type", "type", "road user", "mode", "group", "category"),
    "count": ("count", "manual count", "manual", "counts", "volume", "number", "quantity", "qty", "total"),
    "start": ("start", "start time", "from", "interval", "period", "time period", "time interval"),
    "end": ("end", "end time", "to", "until"),
    "time": ("time s", "seconds", "time", "video time", "elapsed", "timestamp", "date time", "datetime"),
    "date": ("date",),
    "unsure": ("unsure", "optional"),
}
NOTES = re.compile(r"(note|comment|remark)s?")
NOT_COUNTS = re.compile(rf"{NOTES.pattern}|(track |int)?id|track|frame|lane|[xy][12]|coverage|utc offset")
DIRECTIONS = {"in": "in", "inbound": "in", "out": "out", "outbound": "out", "both": BOTH}
CROSSWALK = ("crossing", "crosswalk", "xwalk")
SYNONYMS = {
    "pedestrian": ("person", "people", "ped"),
    "bicycle": ("bike", "cycle", "cyclist"),
    "motorcycle": ("motorbike",),
    "truck": ("lorry", "lorries"),
    "left": ("l", "lt", "left turn"),
    "through": ("t", "th", "thru", "straight", "ahead"),
    "right": ("r", "rt", "right turn"),
    "U-turn": ("u", "ut", "uturn", "u turns"),
}


def plain(text: str) -> str:
    return re.sub(r"[\W_]+", " ", unicodedata.normalize("NFKC", text).casefold()).strip()


def is_total(text: str) -> bool:
    """The label of a row or a column that is worked out from the others."""
    return bool(re.search(r"\b((sub)?totals?|sum|whole count|peak hours?|phf)\b", plain(text)))


def members(label: str, classes: Sequence[str]) -> list[str]:
    """The counted classes that a manual count's class stands for."""
    if label in classes:
        return [label]
    if label == MOTOR_VEHICLE:
        return [name for name in classes if name not in (*PEOPLE, "bicycle")]
    return [name for name in classes if label == ALL or name in VEHICLES]


@dataclass
class Header:
    """What each column of a sheet holds."""

    columns: dict[int, str]  # each heading, in plain words
    as_typed: list[list[str]]  # its row or rows, to know them if they are repeated
    fields: dict[str, int] = field(default_factory=dict)  # the column of each key of HEADINGS
    counts: dict[int, dict[str, str]] = field(default_factory=dict)  # columns such as `cars` or `north in`
    unknown: dict[int, str] = field(default_factory=dict)
    has_turns: bool = False
    motor_only: bool = False  # its movements leave bicycles out

    @property
    def width(self) -> int:
        """The last column that has a heading."""
        return max(self.columns)


class Vocabulary:
    """The words that a sheet may use for a site's lines, directions, turns and classes."""

    def __init__(self, site: Site, classes: Sequence[str]) -> None:
        self._site, self._movements = site, [movement.code for movement in possible_movements(site)]
        self._names = [*site.lines, *self._movements]
        labels = [ALL, *[VEHICLE, MOTOR_VEHICLE] * bool(set(classes) & set(VEHICLES)), *classes]
        spellings = [(word, label) for label in labels for word in SYNONYMS.get(label, ())]
        spellings += [(plain(label), label) for label in labels]
        # Excel's plain CSV is not UTF-8, so the letters beyond ASCII are lost from its names.
        skeletons = {name: plain(re.sub(r"[^ -~]", " ", name)) for name in site.lines}
        uses = Counter(skeletons.values())
        turns = TURNS if site.legs else ()
        self._choices = {"name": self._names, "direction": ["in", "out", BOTH], "class": labels, "turn": list(turns)}
        self._words = {
            "name": {word: name for name, word in skeletons.items() if word and uses[word] == 1}
            | {plain(name): name for name in self._names},
            "direction": DIRECTIONS | dict.fromkeys(CROSSWALK if site.legs else (), CROSSING),
            "class": {word + ending: label for ending in ("es", "s", "") for word, label in spellings},
            "turn": {word: turn for turn in turns for word in (plain(turn), *SYNONYMS[turn])},
            "approach": {word: name for name, point in site.legs.items() for word in _approach_words(name, point)},
        }

    def knows(self, key: str, text: str) -> bool:
        return text in self._choices.get(key, ()) or plain(text) in self._words[key]

    def read(self, key: str, text: str) -> str:
        if not self.knows(key, text):
            noun = "line" if key == "name" else key
            problem = f"there is no {noun} {text!r}" if text else f"the {noun} is missing"
            advice = "save the file as UTF-8" if "\ufffd" in text else suggestion(text, self._choices[key])
            raise InputError(f"{problem}; {advice}")
        return text if text in self._choices[key] else self._words[key][plain(text)]

    def subject(self, fields: dict[str, str], header: Header, count: int) -> tuple[str, str, str] | None:
        """The line or movement, direction and class of a count. None for a zero where the junction has no such way."""
        fields, label = dict(fields), self.read("class", fields.get("class", ALL))
        for key in ("name", "direction"):  # `Northbound` is found under either heading
            if key in fields and not self.knows(key, fields[key]) and self.knows("approach", fields[key]):
                fields["approach"] = self._words["approach"][plain(fields.pop(key))]
        if "turn" not in fields and self.knows("turn", fields.get("direction", "")):
            fields["turn"] = fields.pop("direction")
        if self.knows("name", fields.get("turn", "")):
            fields["name"] = fields.pop("turn")
        only_line = self._names[0] if len(self._names) == 1 else ""
        name = self.read("name", fields.get("name", fields.get("approach", only_line)))
        if name in self._site.legs and fields.get("turn"):
            way = (self._site.legs[name], self.read("turn", fields["turn"]))
            name = next(one.code for one in MOVEMENTS if (one.entry, one.turn) == way)
            if name not in self._movements:
                if count:
                    raise InputError(f"the site has no leg for {name} to leave by")
                return None
        if name in self._movements:
            direction = WITH_U_TURNS if name.endswith("L") and "intid" in header.columns.values() else BOTH
            return name, direction, MOTOR_VEHICLE if label == ALL and header.motor_only else label
        if fields.get("turn"):
            raise InputError(f"{fields['turn']!r} needs a junction, and {name!r} is not one of the site's `legs`")
        direction = self.read("direction", fields.get("direction", BOTH))
        if name in self._site.legs and "direction" not in fields:
            by_approach = header.has_turns or "approach" in (*fields, *header.columns.values())
            if (label in PEOPLE and by_approach) or "crosswalk" in header.columns.values():
                direction = CROSSING
            elif by_approach:
                direction = "in"
        return name, direction, label

    def two_row_header(self, upper: list[str], lower: list[str]) -> Header | None:
        """Headings such as `Northbound`, merged over `Left`, `Thru` and `Right`."""
        pairs = list(zip_longest(upper, lower, fillvalue=""))
        groups = [above for above, _ in pairs]
        for column in range(1, len(groups)):
            groups[column] = groups[column] or groups[column - 1]
        spanned = {group for group, (above, below) in zip(groups, pairs) if below and not above}
        if not any(self._meaning(re.split(r" from\b", plain(group))[0].split()) for group in spanned):
            return None
        header = self.header([below or above for above, below in pairs], groups)
        if header:
            header.as_typed = [[plain(cell) for cell in cells if cell] for cells in (upper, lower)]
        return header

    def header(self, cells: list[str], groups: Sequence[str] = ()) -> Header | None:
        """None for a row that is not the headings, such as a title above them."""
        words = {column: plain(cell) for column, cell in enumerate(cells) if cell}
        header = Header(words, [list(words.values())])
        for key, spellings in HEADINGS.items():
            free = {column: word for column, word in words.items() if column not in header.fields.values()}
            if found := next((spelling for spelling in spellings if spelling in free.values()), None):
                header.fields[key] = next(column for column, word in free.items() if word == found)
        for column, word in words.items():
            group = plain(groups[column]) if groups else ""
            if any(word in spellings for spellings in HEADINGS.values()):
                continue
            meanings = filter(None, (self._meaning(f"{group} {word}".split()), self._meaning(word.split())))
            meaning = next((one for one in meanings if not one.keys() & header.fields.keys()), None)
            if meaning and not is_total(group):
                header.counts[column] = meaning
            elif not (is_total(f"{group} {word}") or NOT_COUNTS.fullmatch(word)):
                header.unknown[column] = cells[column]
        known = len(header.fields) + len(header.counts)
        countable = header.counts or header.fields.keys() & {"count", "time"}
        has_values = any(text[0].isdigit() for text in header.unknown.values())
        if not countable or has_values or (known == 1 < len(words)) or "peak hours" in words.values():
            return None
        for key, column in header.fields.items():
            if list(words.values()).count(words[column]) > 1 and not (key == "count" and header.counts):
                raise InputError(f"two columns are headed {cells[column]!r}")
        header.has_turns = "turn" in header.fields or any("turn" in meaning for meaning in header.counts.values())
        header.motor_only = "intid" in words.values() or "bicycle" in map(self._words["class"].get, words.values())
        return header

    def _meaning(self, words: list[str]) -> dict[str, str] | None:
        """What a heading made only of a line, a direction, a turn and a class, in any order, says of its column."""
        for length in range(len(words) if len(words) <= LONGEST_HEADING else 0, 0, -1):
            for key, known in self._words.items():
                if value := known.get(" ".join(words[:length])):
                    rest = self._meaning(words[length:]) if len(words) > length else {}
                    return {key: value} | rest if rest is not None and key not in rest else None
        return None


def _approach_words(name: str, point: str) -> list[str]:
    """Traffic from the south is northbound."""
    heading = Movement(point, point).heading
    legs = [form.format(leg) for leg in (plain(name), POINTS[point]) for form in ("from {}", "{} leg", "{} approach")]
    return [f"{heading.lower()}b", f"{POINTS[heading]}bound", f"{POINTS[heading]} bound", POINTS[point], *legs]
