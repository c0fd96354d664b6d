"""Each feature on each kind of array, as a config and in NumPy.

A feature is a few stages that take the array `@u` to its next values, so that any can be repeated, streamed,
farmed out or differentiated. A cell of the table is one feature on one kind, and `@` stands for its name.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import h5py
import numpy as np
import scipy.fft
from oracle import philox

SHAPE = (6, 7, 10)
COORDINATES = {"time": 20.0 * np.arange(6), "y": np.arange(7.0), "x": 1 + np.arange(10.0) ** 2}
I, J, K = np.indices(SHAPE)  # noqa: E741
P, ROUNDS, TASKS = 0.25, 2, 3
SHARED = f"""
[params]
p = {P}
work = 1
e = {{{{0, 0, 0}}, {{0, 1, 0}}, {{0, -1, 2}}, {{0, 0, -1}}}}
w = {{1/2, 1/8, 3/8, 0}}
[functions]
whole(x) = clip(round(x + 0.123), 0, 100)
same(x)  = x
lap(x)   = x[0,1,0] + x[0,-1,0] + x[0,0,1] + x[0,0,-1] - 4 * x
[reducer top]
start  = 0
update = max(acc, x)
"""


@dataclass(frozen=True)
class Kind:
    type: str
    components: tuple = ()
    last: bool = False  # the components' place in files

    @property
    def is_whole(self):
        return np.dtype(self.type).kind in "iu"

    @property
    def is_complex(self):
        return np.dtype(self.type).kind == "c"

    @property
    def tolerance(self):
        return {"float16": 3e-3, "float32": 1e-4, "complex64": 1e-4}.get(self.type, 1e-7)

    def filed(self, values, is_stream=False):
        """From components first to their place in a file. `unfiled` is the way back."""
        if self.last:
            return np.moveaxis(values, -4, -1)
        return np.moveaxis(values, -3, 0) if is_stream else values

    def unfiled(self, values, is_stream=False):
        if self.last:
            return np.moveaxis(values, -1, -4)
        return np.moveaxis(values, 0, -3) if is_stream else values


KINDS = {
    "f64": Kind("float64"),
    "f32": Kind("float32"),
    "f16": Kind("float16"),
    "u8": Kind("uint8"),
    "i32": Kind("int32"),
    "c64": Kind("complex64"),
    "vector": Kind("float64", (3,)),
    "tensor": Kind("float32", (2, 2)),
    "halves": Kind("float16", (2,), last=True),
    "spinor": Kind("complex128", (2,)),
}


@dataclass
class Feature:
    """`FIT` makes a value fit the array, and `OWN` drops the imaginary part if the array has none."""

    text: str
    step: Callable  # of the values and a Moment; `fit` is applied to what it returns


class Choices:
    """What a run's rounding has added, and where its extremes lay. A gradient takes these as constants."""

    def __init__(self):
        self.made, self.earlier = [], None

    def take(self, choice):
        if self.earlier:
            return next(self.earlier)
        self.made.append(choice)
        return choice

    def again(self):
        self.earlier = iter(self.made)
        return self


@dataclass
class Moment:
    """What the oracle knows of a feature beside the values, and keeps from round to round."""

    kind: Kind
    prefix: str = ""  # of the feature's names
    p: float = P
    task: int | None = None
    choices: Choices = field(default_factory=Choices)
    round: int = 0
    kept: object = 0

    def fit(self, x):
        kind = self.kind
        x = np.clip(np.round(x + 0.123), 0, 100) if kind.is_whole else x
        return self.rounded(x if kind.is_complex else x.real)

    def rounded(self, x):
        return x + self.choices.take(x.astype(self.kind.type) - x)

    def greatest(self, x):
        """At a tie, the first cell, and in it the first entry."""
        x = x.reshape(-1, I.size).T
        return x.flat[self.choices.take(x.argmax())]

    def rand(self):
        counters = () if self.task is None else (self.task + 1,)
        return philox.rand(SHAPE, f"{self.prefix}a", rounds_done=self.round, counters=counters)


def near(u, *offsets):
    return np.roll(u, [-by for by in offsets], (-3, -2, -1))


def lap(u):
    return near(u, 0, 1, 0) + near(u, 0, -1, 0) + near(u, 0, 0, 1) + near(u, 0, 0, -1) - 4 * u


def over(function, u, *axes):
    """A reduction along the components too."""
    return function(u, axis=(*range(u.ndim - 3), *(axis - 3 for axis in axes)), keepdims=True)


def by_groups(u, labels):
    """The mean of each time's group."""
    return np.concatenate([over(np.mean, u[..., labels == own, :, :], 0) for own in labels], -3)


def by_labels(u, labels):
    means = [
        over(np.sum, u * (labels == n), 1, 2) / over(np.sum, u * 0 + (labels == n), 1, 2) for n in range(3)
    ]
    return sum(mean * (labels == n) for n, mean in enumerate(means))


def rolling(function, u, axis, first, last):
    parts = [
        np.take(u, range(max(n + first, 0), min(n + last + 1, SHAPE[axis])), axis - 3)
        for n in range(SHAPE[axis])
    ]
    return np.concatenate([over(function, part, axis) for part in parts], axis - 3)


def running(u, m, axis, indices):
    u, before = u.copy(), 0
    for index in indices:
        cells = (..., index, *[slice(None)] * (2 - axis))
        u[cells] = before = m.fit(u[cells] / 2 + m.p * before)
    return u


def sides(u, m):
    below = np.concatenate([-u[..., :1, :], u[..., :-1, :]], -2)
    above = np.concatenate([u[..., 1:, :], m.p + 0 * u[..., :1, :]], -2)
    return m.fit((u[..., [1, *range(9)]] + u[..., [*range(2, 10), 9, 8]] + below / 4 + above) / 3)


def along_x(u, places):
    low = np.floor(places).astype(int)
    return u[..., low % 10] * (1 - (places - low)) + u[..., (low + 1) % 10] * (places - low)


def deposited(u, m):
    sums = np.zeros_like(u)
    sums[..., :3, :, :] = u[..., ::2, :, :] + u[..., 1::2, :, :]
    return m.fit(u / 2 + m.p * m.rounded(sums))


def stepped(u, m):
    for _ in range(3):
        before, u = u, m.fit(u + m.p / 2 * lap(u))
    return m.fit(u + np.sqrt(np.sum(abs(u - before) ** 2)) / 100)


def halved(u):
    for _ in range(3):
        u = np.where(abs(u) > 0.9, u / 2, u)
    return u


WAVES = [np.fft.fftfreq(n, 1 / n).reshape(-1, *[1] * (2 - axis)) for axis, n in enumerate(SHAPE)]


def dealiased(u):
    return np.fft.fftn(u, axes=(-2, -1)) * (abs(WAVES[1]) < 7 / 3) * (abs(WAVES[2]) < 10 / 3)


def remembered(u, m):
    m.kept = m.p * m.kept + dealiased(u)
    return m.fit(np.fft.ifftn(m.kept, axes=(-2, -1)))


def screened(u, strength):
    """The x of x - strength * lap(x) == u."""
    symbol = np.fft.fftn(lap(1.0 * ((I == 0) & (J == 0) & (K == 0))))
    x = np.fft.ifftn(np.fft.fftn(u, axes=(-3, -2, -1)) / (1 - strength * symbol), axes=(-3, -2, -1))
    return x if np.iscomplexobj(u) else x.real


def iterated(next_values, x):
    for _ in range(200):
        x = next_values(x)
    return x


def loop(formula):
    return f"[loop @a]\ndo = @u = FIT({formula})\n"


def stencil(formula, boundary="periodic"):
    return f"[stencil @a]\nboundary = {boundary}\ndo = @u = FIT({formula})\n"


def reduce(keys, formula, use="@r"):
    return f"[reduce @b]\n{keys}\ndo = @r = {formula}\n" + loop(f"@u / 2 + p * {use}")


def solve(equation, declared="like = @u\ntype = WIDE"):
    return f"[field @x]\n{declared}\n[solve @b]\nunknown = @x\nboundary = periodic\ndo = {equation}\n" + loop(
        "@x"
    )


def mixed(function):
    return lambda u, m: m.fit(u / 2 + m.p * function(u))


FEATURES = {
    "formula": Feature(
        loop("p * @u + sqrt(abs(@u) + @u / 2) + exp(-@u) * (i + j / 4)"),
        lambda u, m: m.fit(m.p * u + np.sqrt(abs(u) + u / 2) + np.exp(-u) * (I + J / 4)),
    ),
    "random": Feature(loop("@u * (p + rand())"), lambda u, m: m.fit(u * (m.p + m.rand()))),
    "table": Feature(
        stencil("sum(w{q} * @u[e{q}] for q = 0 to 3) + p * at(w, k % 4)"),
        lambda u, m: m.fit(
            u / 2 + near(u, 0, 1, 0) / 8 + near(u, 0, -1, 2) * 3 / 8 + m.p * np.array([4, 1, 3, 0])[K % 4] / 8
        ),
    ),
    "sides": Feature(
        stencil(
            "(@u[0,0,-1] + @u[0,0,2] + @u[0,-1,0] / 4 + @u[0,1,0]) / 3",
            "nearest, odd:constant, mirror:reflect",
        )
        + "outside = p\n",
        sides,
    ),
    "fixed": Feature(
        stencil("@u + p * lap(@u) / 2", "fixed"),
        lambda u, m: np.where((J % 6 > 0) & (K % 9 > 0), m.fit(u + m.p * lap(u) / 2), u),
    ),
    "flux": Feature(
        "[stencil @a]\nboundary = periodic\ndo =\n flux = @u * @u[1,0,1] / 100\n"
        " @u = FIT(@u + p * (flux - flux[-1,1,0]))\n",
        lambda u, m: m.fit(u + m.p * (u * near(u, 1, 0, 1) - near(u * near(u, 1, 0, 1), -1, 1, 0)) / 100),
    ),
    "region": Feature(
        "[stencil @a]\nboundary = periodic\ndo =\n on 1::2, 2, :\n  @u = FIT(p * @u + @u[0,1,1] / 2)\n end\n",
        lambda u, m: np.where((I % 2 == 1) & (J == 2), m.fit(m.p * u + near(u, 0, 1, 1) / 2), u),
    ),
    "steps": Feature(
        "[stencil @steps]\nboundary = periodic\nsteps = 5\ndo = @u = FIT(@u + p / 2 * lap(@u))\n"
        "monitor = @r = norm2(@u - old(@u))\nmonitor_every = 3\nuntil = step == 3\n" + loop("@u + @r / 100"),
        stepped,
    ),
    "for": Feature(
        "[loop @a]\ndo =\n s = @u\n for m = 1 to 40\n  s = p * s + @u / m\n end\n @u = FIT(30 * s)\n",
        lambda u, m: m.fit(30 * u * (m.p**40 + sum(m.p ** (40 - n) / n for n in range(1, 41)))),
    ),
    "while": Feature(
        "[loop @a]\ndo =\n s = @u\n for m = 1 to 3 while abs(ONE) > 0.9\n  s /= 2\n end\n @u = FIT(s + p)\n",
        lambda u, m: m.fit(
            u * (lambda one: abs(halved(one)) / np.maximum(abs(one), 1e-9))(u.reshape(-1, *SHAPE)[0]) + m.p
        ),
    ),
    "scan_first": Feature(
        "[scan @a]\naxis = time\ndo = @u = FIT(@u / 2 + p * @u[-1,0,0])\n",
        lambda u, m: running(u, m, 0, range(6)),
    ),
    "scan_last": Feature(
        "[scan @a]\naxis = -1\nreverse = yes\ndo = @u = FIT(@u / 2 + p * @u[0,0,1])\n",
        lambda u, m: running(u, m, 2, range(9, -1, -1)),
    ),
    "at": Feature(
        loop("@u / 2 + p * at(@u, i, (2 * j + 1) % nj, nk - 1 - k)"),
        mixed(lambda u: u[..., I, (2 * J + 1) % 7, 9 - K]),
    ),
    "interp": Feature(
        loop("interp(@u, {i, j, 2.5 * k + p})") + "boundary = periodic\n",
        lambda u, m: m.fit(along_x(u, 2.5 * np.arange(10) + m.p)),
    ),
    "position": Feature(
        loop("p + interp(@u, i, j, position(@u, x, 1.5 + 8 * k))"),
        lambda u, m: m.fit(m.p + along_x(u, np.interp(1.5 + 8 * np.arange(10), COORDINATES["x"], range(10)))),
    ),
    "deposit": Feature(
        "[field @s]\nlike = @u\n[loop @clear]\ndo = @s = 0\n[loop @b]\ndo = at(@s, i // 2, j, k) += @u\n"
        + loop("@u / 2 + p * @s"),
        deposited,
    ),
    "sums": Feature(
        reduce("", "mean(@u) + std(@u) + dot(@u, @u) / 1e5"),
        mixed(lambda u: u.mean() + u.std() + (u * u).sum() / 1e5),
    ),
    "extremes": Feature(
        reduce("", "max(@u + (i + j) / 7) - min(@u + k / 7)"),
        lambda u, m: m.fit(u / 2 + m.p * (m.greatest(u + (I + J) / 7) + m.greatest(-u - K / 7))),
    ),
    "reducer": Feature(reduce("", "top(@u)"), mixed(np.max)),
    "where": Feature(
        reduce("where = j > 2\nboundary = periodic", "mean(abs(@u[0,1,-1] - @u)**2)", "sqrt(@r)"),
        mixed(lambda u: np.sqrt(np.mean(abs(near(u, 0, 1, -1) - u)[..., 3:, :] ** 2))),
    ),
    "axis_first": Feature(reduce("axis = time", "mean(@u)"), mixed(lambda u: over(np.mean, u, 0))),
    "axis_last": Feature(
        reduce("axis = 1, 2\nkeepdims = yes", "std(@u)"), mixed(lambda u: over(np.std, u, 1, 2))
    ),
    "median": Feature(reduce("axis = 0", "median(@u)"), mixed(lambda u: over(np.median, u, 0))),
    "by": Feature(
        reduce("by = i % 2", "mean(@u)", "at(@r, i % 2, j, k)"),
        mixed(lambda u: by_groups(u, np.arange(6) % 2)),
    ),
    "months": Feature(
        reduce("by = months(@u)", "mean(@u)", "at(@r, months(@u), j, k)"),
        mixed(lambda u: by_groups(u, np.array([0, 0, 1, 2, 2, 3]))),
    ),
    "labels": Feature(
        "[field @s]\nshape = 7, 10\ntype = uint8\ninit = (i + 2 * j) % 3\n"
        + reduce("by = @s\ngroups = 3", "mean(@u)", "at(@r, i, @s)"),
        mixed(lambda u: by_labels(u, (J + 2 * K) % 3)),
    ),
    "weight": Feature(
        reduce("axis = 2\nkeepdims = yes\nweight = coord(@u, x)", "mean(@u)"),
        mixed(lambda u: over(np.mean, u * COORDINATES["x"], 2) / COORDINATES["x"].mean()),
    ),
    "window_first": Feature(
        reduce("axis = 0\nwindow = -2 to 1", "mean(@u)"), mixed(lambda u: rolling(np.mean, u, 0, -2, 1))
    ),
    "window_last": Feature(
        reduce("axis = 2\nwindow = -1 to 3", "normmax(@u)"),
        mixed(lambda u: rolling(np.max, abs(u), 2, -1, 3)),
    ),
    "fft": Feature(
        "[loop @a]\ndo =\n s = fft(@u)\n @u = FIT(OWN(ifft(s / (1 + p * freq(s, 2)**2))))\n",
        lambda u, m: m.fit(np.fft.ifft(np.fft.fft(u) / (1 + m.p * WAVES[2] ** 2))),
    ),
    "dctn": Feature(
        loop("p + idctn(dctn(@u, axes={0, 1, 2}) / (1 + i + j), type=2)"),
        lambda u, m: m.fit(
            m.p + scipy.fft.idctn(scipy.fft.dctn(u, axes=(-3, -2, -1)) / (1 + I + J), axes=(-3, -2, -1))
        ),
    ),
    "rfftn": Feature(
        stencil("p * @u[0,1,0] + irfftn(rfftn(@u[0,0,1], axes={1, 2}, keep=2/3), axes={1, 2}) / 2"),
        lambda u, m: m.fit(
            m.p * near(u, 0, 1, 0) + np.fft.ifftn(dealiased(near(u, 0, 0, 1)), axes=(-2, -1)) / 2
        ),
    ),
    "spectrum": Feature(
        "[ARRAY @s]\nlike = fftn(@u, axes={1, 2}, keep=2/3)\n"
        "[loop @a]\ndo =\n @s = p * @s + fftn(@u, axes={1, 2}, keep=2/3)\n"
        " @u = FIT(OWN(ifftn(@s, axes={1, 2})))\n",
        remembered,
    ),
    "unknown": Feature(solve("@x - p * lap(@x) == @u", "like = @u"), lambda u, m: m.fit(screened(u, m.p))),
    "solve": Feature(
        solve("(2 + p * @u / 100) * @x - sum(w{q} * @x[e{q}] for q = 0 to 3) == @u"),
        lambda u, m: m.fit(
            iterated(
                lambda x: (u + near(x, 0, 1, 0) / 8 + near(x, 0, -1, 2) * 3 / 8) / (1.5 + m.p * u / 100), u
            )
        ),
    ),
    "newton": Feature(
        solve("@x + @x * @x / 400 - p * lap(@x) == @u"),
        lambda u, m: m.fit(iterated(lambda x: screened(u - x * x / 400, m.p), u)),
    ),
}


@dataclass(frozen=True)
class Setting:
    """What stands around a feature's stages."""

    stream: bool = False
    gradient: bool = False
    farm: bool = False


class Cell:
    """Features that follow each other on one kind of array; in the table, just one."""

    def __init__(self, name, *features):
        self.name, self.kind, self.features = name, KINDS[name], features
        random, shape = np.random.default_rng(0), (*self.kind.components, *SHAPE)
        values = random.integers(1, 100, shape) if self.kind.is_whole else random.uniform(0.5, 1.5, shape)
        values = values + 1j * random.uniform(0.5, 1.5, shape) if self.kind.is_complex else values
        self.start = values.astype(self.kind.type).astype(np.result_type(values, float))

    def config(self, setting):
        """Its sections, and the names of its outermost stages."""
        kind = self.kind
        text = f"[ARRAY @u]\nfile = ARRAY.h5\ntype = {kind.type}\n"
        if kind.components:
            text += f"components = {'..., ' * kind.last}{', '.join(map(str, kind.components))}\n"
        for number, feature in enumerate(self.features):
            text += re.sub("@(?!u)", f"@{number}", FEATURES[feature].text)
        stages = re.findall(r"^\[(?:loop|stencil|scan|reduce|solve) (@\w+)", text, re.MULTILINE)
        text += f"[repeat @rounds]\nstages = {', '.join(stages)}\nsteps = {ROUNDS}\n"
        text += "[reduce @judge]\ndo = @loss = sum(abs(@u + (i + 2 * j - k) / 8)**2)\n"
        stages = ["@rounds", "@judge"]
        if setting.gradient:
            text += (
                "[gradient @back]\nstages = @rounds, @judge\nof = @loss\nby = @u, p\ninto = @by_u, @by_p\n"
            )
            stages = ["@back"]
        if setting.farm:
            text += "[loop @vary]\ndo = @u = FIT(@u + tasks / 2)\n"
            stages.insert(0, "@vary")
        if setting.stream:
            text = re.sub(r"\[(?:loop|stencil) (?!@\d+(?:clear|steps))", "[map ", text)
        words = {
            "ARRAY": "stream" if setting.stream else "field",
            "FIT": "whole" if kind.is_whole else "same",
            "OWN": "same" if kind.is_complex else "real",
            "WIDE": "complex128" if kind.is_complex else "float64",
            "ONE": "s" + "{0}" * len(kind.components),
            "@": f"{self.name}_",
        }
        for word, replacement in words.items():
            text = text.replace(word, replacement)
        return text, [stage.replace("@", f"{self.name}_") for stage in stages]

    def first(self, task):
        return self.start if task is None else Moment(self.kind).fit(self.start + task / 2)

    def final(self, u, **how):
        moments = [Moment(self.kind, f"{self.name}_{number}", **how) for number in range(len(self.features))]
        for _ in range(ROUNDS):
            for feature, moment in zip(self.features, moments, strict=True):
                u = FEATURES[feature].step(u, moment)
                moment.round += 1
        return u


def loss_of(u):
    return np.sum(abs(u + (I + 2 * J - K) / 8) ** 2)


def config_of(cells, setting, again=False):
    """One config for all the cells. With `again`, a repeat runs it `work` times, and records each loss."""
    texts, stages = zip(*(cell.config(setting) for cell in cells), strict=True)
    text, stages = SHARED + "".join(texts), [stage for own in stages for stage in own]
    losses = ", ".join(f"{cell.name}_loss" for cell in cells)
    if setting.farm:
        collected = ["loss"] + ["u"] * (not setting.stream) + ["by_u", "by_p"] * setting.gradient
        text += f"[farm tasks]\nstages = {', '.join(stages)}\ntasks = {TASKS}\nsum = {losses}\n"
        text += f"collect = {', '.join(f'{cell.name}_{name}' for cell in cells for name in collected)}\n"
        stages = ["tasks"]
    if again:
        shown = losses + "".join(
            f", {cell.name}_by_p" for cell in cells if setting.gradient and not setting.farm
        )
        text += f"[repeat again]\nstages = {', '.join(stages)}\nsteps = work\nmonitor = seen = {{{shown}}}\n"
    return text


def write_inputs(folder):
    for path, is_stream in (("field.h5", False), ("stream.h5", True)):
        with h5py.File(folder / path, "w") as file:
            for name, values in COORDINATES.items():
                file[name] = values
                file[name].make_scale(name)
            file["time"].attrs["units"] = "days since 2001-01-01"
            for name, kind in KINDS.items():
                file[f"{name}_u"] = kind.filed(Cell(name).start.astype(kind.type), is_stream)
                data = file[f"{name}_u"]
                for dimension, values in COORDINATES.items():
                    data.dims[data.shape.index(len(values))].attach_scale(file[dimension])
