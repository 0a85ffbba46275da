"""The units of speed, as people type them."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

KMH_PER = {"km/h": 1.0, "mph": 1.609344}
SPELLINGS = {  # of the letters alone
    "km/h": r"kph|(kms?|kilomet(re|er)s?)(p|per)?(h|hr|hour)|metric",
    "mph": r"mph|(mi|miles?)(p|per)?(h|hr|hour)|imperial",
}


def _units(typed: Any, key: str = "") -> str:
    for units, spellings in SPELLINGS.items():
        if re.fullmatch(spellings, re.sub(r"[\s./]", "", str(typed).lower())):
            return units
    raise ValueError(f"{key}speeds are in km/h or mph, not {typed!r}")


Units = Annotated[Literal["km/h", "mph"], BeforeValidator(_units)]


def with_units_apart(settings: dict[str, Any]) -> dict[str, Any]:
    """`speed_limit: 30 mph` is a limit of 30, and units of mph."""
    if not (typed := re.fullmatch(r"\s*([\d.]+)\s*([a-zA-Z][a-zA-Z\s./]*)", str(settings.get("speed_limit")))):
        return settings
    units = _units(typed[2], "speed_limit: ")
    if units != (stated := _units(settings.get("units", units), "units: ")):
        raise ValueError(f"speed_limit: is in {units}, but `units` is {stated}")
    return settings | {"speed_limit": typed[1], "units": units}
