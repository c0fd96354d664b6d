"""The ways in which people type one and the same config."""

import numpy as np
import pytest
from harness import assert_same_bits
from oracle import probe

pytestmark = pytest.mark.host

PLAIN = """\
[params]
n = 4
[field u]
shape = n, 3
type = float32
init = i + j
save = yes
[stencil shift]
boundary = periodic
do =
    t = u[1,0]
    u = 2 * t
"""

SPELLINGS = {
    "byte-order mark and CRLF": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "no last line break, tabs and trailing blanks": PLAIN.replace("    ", "\t")
    .replace("\n", " \t\n")
    .rstrip(),
    "indented as a whole": "".join(f"  {line}\n" for line in PLAIN.splitlines()),
    "colons, case, quotes and no blanks": """\
[PARAMS]
n:4
[ Field   u ]
SHAPE: n,3
Type="FLOAT32"
init=i+j
save : 'Yes'
[STENCIL shift]
Boundary = "Periodic"
DO: t=u[ +1 , 0 ]
    u=2*t
""",
    "comments and continued values": """\
; température, 温度
[params]    # a = 1; b = 2
n = 4       ; rows
[field u]   ; the field
shape =
    n,      # rows
    3
type = float32#narrow
init = i +
       j;comment
save = yes
[stencil shift]
boundary = periodic

do =
    t = u[1,0]

# at the margin
    ; and indented
    u = 2 * t
""",
    "pasted from a word processor": PLAIN.replace("float32", "\u201cfloat32\u201d")
    .replace("periodic", "\u2018periodic\u2019")
    .replace("i + j", "i\u00a0\u2212\u2009\u2013j")
    .replace("2 * t", "2 \u00d7 t\u200b")
    .replace("    ", "\u00a0\u00a0"),
    "old Macintosh line ends": PLAIN.replace("\n", "\r"),
    "Python's habits": PLAIN.replace("n, 3", "(n, 3)")
    .replace("yes", "True")
    .replace("periodic", "['periodic', 'periodic']"),
    "C's and Fortran's habits": PLAIN.replace("u[1,0]", "u[1,0];").replace("2 * t", "2.0f * t * 1d0;"),
    "Greek names": PLAIN.replace("t = u", "\u03b8 = u").replace("* t", "* \u03b8"),
    "a line of 100,000 characters": PLAIN.replace("i + j", "i" + " " * 100_000 + "+ j"),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling_gives_the_clean_result(hyapp, spelling):
    run = hyapp.run(SPELLINGS[spelling].encode())
    assert run["u"].dtype == "float32"
    assert run["u"].tolist() == [[2, 4, 6], [4, 6, 8], [6, 8, 10], [0, 2, 4]]


def test_whole_division_of_parameters_is_a_constant(hyapp):
    run = hyapp.run("[params]\nn = 11 % 4\n[field u]\nshape = n, 11 // 4\nsave = yes\n")
    assert run["u"].shape == (3, 2)


def test_names_keep_their_case(hyapp):
    run = hyapp.run("[params]\nn = 1\nN = 2\n[field t, T]\nshape = 1\n[loop set]\ndo =\n  t = n\n  T = N\n")
    assert (run["t"].tolist(), run["T"].tolist()) == ([1], [2])


def test_paths_with_blanks_accents_quotes_and_comment_signs(hyapp):
    (hyapp.folder / "mes données").mkdir()
    names = ["run#2;b.h5", "année 1.h5", "a #b.h5"]
    for number, name in enumerate(names):
        hyapp.write_arrays(f"mes données/{name}", **{"température x": [float(number)]})
    config = """
        [run]
        output = résultat #1.h5 is a comment

        [field a]
        file    = run#2;b.h5 # a comment
        dataset = température x
        save    = yes

        [field b]
        file    = année 1.h5 ; a comment
        dataset = '/température x'
        save    = yes

        [field c]
        file    = "a #b.h5"
        dataset = "température x"
        save    = yes
    """
    hyapp.write_config(config, "mes données/été.ini")
    run = hyapp.call("mes données/été.ini", "--device", "cpu")
    assert run.status == 0, run.stderr
    assert [hyapp.read("résultat", name)[0] for name in "abc"] == [0, 1, 2]


def test_a_path_from_the_command_line_has_no_comment(hyapp):
    run = hyapp.call(hyapp.write_config(PLAIN), "--device", "cpu", "-s", "run.output=run #1.h5")
    assert run.status == 0, run.stderr
    assert 'output = "run #1.h5"' in hyapp.read("run #1.h5", "hyapp/config").decode()


def test_every_key_that_takes_a_number_takes_a_formula(hyapp):
    config = """
        [params]
        two = 2 * (1 + 0.9e-9)  # near enough for a count

        [field cube]
        file  = in.h5
        slice = two - 4, ..., two * 2:0:-two
        save  = yes

        [field u]
        shape = 4 * two

        [stencil shift]
        steps          = 3 * two
        boundary       = constant
        outside        = round(two) / 8
        do             = u = u[two / 2] + 1
        monitor        = top = at(u, two * 3)
        monitor_every  = two * 2
        snapshot_every = 1.5 * two

        [reduce some]
        offset = two / 2
        stride = two
        count  = two + 1
        do     = total = sum(u)

        [reduce rows]
        axis = two / 2
        do   = highest = max(cube)

        [probe who]
        grid  = two, two / 2
        block = two + 1, 1, two
        busy  = two
    """
    cube, u = np.arange(60.0).reshape(3, 4, 5), np.zeros(8)
    for _ in range(6):
        u = np.append(u[1:], 0.25) + 1
    hyapp.write_arrays(cube=cube)
    run = hyapp.run(config)
    assert_same_bits(run["cube"], cube[-2, ..., 4:0:-2])
    assert_same_bits(run["highest"], run["cube"].max(1))
    assert run.results == {"top": u[6], "total": u[1:6:2].sum()}
    assert run["shift/monitor/step"].tolist() == [4, 6]
    assert run["shift/snapshots/step"].tolist() == [0, 3, 6]
    assert_same_bits(run["who/threads"], probe.table([-1], (2, 1), (3, 1, 2)))


def test_a_comment_may_hold_a_colon(hyapp):
    run = hyapp.run("[field u]\nshape: 3 ; note: small\ninit = 1 # units: kelvin\nsave: yes\n")
    assert run["u"].tolist() == [1, 1, 1] and "units" not in run.attributes("u") and not run.warnings
