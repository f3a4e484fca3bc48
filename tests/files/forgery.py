"""Model files that `save` would not write, with a checksum that fits."""

import contextlib
import inspect
import io
import json
import warnings
import zipfile

import numpy as np

import bosket
from bosket.files._archive import write_members
from catalog import make

NUMBERS = [-1, 0, 1, 2, 3, 1000, -(2**31), 2**31 - 1]
VALUES = [*NUMBERS, 0.5, 1e300, None, True, "", "cosine", "precomputed", [], [[]], {"float": "nan"}]


def members_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()[:-1]}


def forge(path, members):
    with path.open("wb") as file:
        write_members(file, members.items())


def npy(array, **options):
    np.save(content := io.BytesIO(), array, **options)
    return content.getvalue()


def spoilt_array(array, random):
    if array.size and array.dtype.kind in "ifV" and random.random() < 0.7:
        field = array[random.choice(array.dtype.names)] if array.dtype.names else array
        odd = [np.nan, np.inf, -np.inf, 3e38, 0.5] if field.dtype.kind == "f" else []
        places = random.integers(field.size, size=random.choice([1, 1, field.size]))
        field.flat[places] = np.array(random.choice([*NUMBERS, *odd, *odd])).astype(field.dtype)
        return array
    changes = [
        lambda: array[:0],
        lambda: array[:-1],
        lambda: array[::-1],
        lambda: array[..., :0],
        lambda: array[..., :1],
        lambda: array.T,
        lambda: array.ravel(),
        lambda: array[None],
        lambda: np.concatenate([array, array]),
        lambda: np.zeros(array.shape, np.int8),
    ]
    return random.choice(changes)() if array.ndim else np.zeros(2)


def spoilt_text(text, random):
    def places(node):
        keys = (
            node if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
        )
        for key in keys:
            yield node, key
            yield from places(node[key])

    found = list(places(document := json.loads(text)))
    node, key = found[random.integers(len(found))]
    if random.random() < 0.15:
        del node[key]
    else:
        node[key] = VALUES[random.integers(len(VALUES))]
    return json.dumps(document).encode()


def calls_on(model, X, y):
    """Every public method and property that rows are enough for. `partial_fit` comes last."""
    yield from (
        lambda name=name: getattr(model, name) for name in dir(type(model)) if name[0] != "_"
    )
    given = {"X": X, "y": y}
    for name, method in inspect.getmembers(type(model), inspect.isfunction):
        if name.startswith(("_", "fit", "set_")) or name == "partial_fit":
            continue
        wanted = list(inspect.signature(method).parameters.values())[1:]
        needed = [given.get(each.name, 1) for each in wanted if each.default is each.empty]
        yield lambda method=method, needed=needed: method(model, *needed)
    for level in ({"n_clusters": 2}, {"xi": 0.1}, {"eps": 1.0}):
        yield lambda level=level: model.cut(**level)
    yield lambda: model.partial_fit(X).predict(X)


def fuzz(name, path, rounds, seed=0):
    """Returns how many forgeries were refused. Using the others may raise, but do no worse."""
    model, X, y = make(name, n=60)
    bosket.save(model.fit(X, y), path, training_rows=True)
    original, refused = members_of(path), 0
    for number in range(rounds):
        random, members = np.random.default_rng([seed, number]), dict(original)
        if random.random() < 0.3:
            members["model.json"] = spoilt_text(members["model.json"], random)
        else:
            chosen = f"arrays/{random.integers(len(members) - 2)}.npy"
            members[chosen] = npy(spoilt_array(np.load(io.BytesIO(members[chosen])), random))
        forge(path, members)  # a crash leaves its cause here
        try:
            loaded = bosket.load(path)
        except ValueError:
            refused += 1
            continue
        for call in calls_on(loaded, X, y):
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                call()
    return refused
