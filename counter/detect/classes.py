"""Which of a model's classes are counted, and under what names."""

from collections.abc import Mapping, Sequence

from counter.config import ROAD_USERS
from counter.core.errors import InputError, suggestion

COMMON_NAMES = {"person": "pedestrian", "motorbike": "motorcycle"}
# Of COCO's 80 classes, the one that cars get from straight above. Close lorries get `train`, but so do trains.
LOOKALIKES = {"cell phone": "car"}
IMPOSTORS = ("train", "boat", "dog")  # these travel as traffic does, and also get faint boxes as road users


def choose_classes(model_names: Sequence[str], asked: Mapping[str, str]) -> dict[int, str]:
    """The model's class indices to count, with our name for each.

    Unless the site file asks for others these are the road users, or every class of a model that knows none.
    """
    names = [name.strip().lower() for name in model_names]
    ours = [COMMON_NAMES.get(name, name) for name in names]
    if not asked:
        return {index: name for index, name in enumerate(ours) if name in ROAD_USERS} or dict(enumerate(ours))
    chosen = {}
    for name, rename in asked.items():
        if name not in names and name not in ours:
            raise InputError(f"classes: the model has no class {name!r}; {suggestion(name, names)}")
        chosen[names.index(name) if name in names else ours.index(name)] = rename
    return dict(sorted(chosen.items()))


def lookalikes(model_names: Sequence[str], asked: Mapping[str, str]) -> dict[int, str]:
    """The model's classes that may be a counted one in disguise, each with our name for that."""
    names, chosen = [name.strip().lower() for name in model_names], choose_classes(model_names, asked)
    counted = {names[index]: ours for index, ours in chosen.items()}
    alike = (index for index, name in enumerate(names) if index not in chosen and LOOKALIKES.get(name) in counted)
    return {index: counted[LOOKALIKES[names[index]]] for index in alike}


def impostors(model_names: Sequence[str], asked: Mapping[str, str]) -> list[int]:
    """The model's classes that speak against a box being a road user, unless they are counted themselves."""
    chosen = choose_classes(model_names, asked)
    return [index for index, name in enumerate(model_names) if name in IMPOSTORS and index not in chosen]
