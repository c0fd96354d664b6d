"""`picture`: a PNG of a field's final values."""

import numpy as np
import pytest

Image = pytest.importorskip("PIL.Image", reason="reading PNG files needs Pillow")

# Viridis at 0, 1/4, 1/2, 3/4 and 1.
VIRIDIS = np.array([(68, 1, 84), (59, 82, 139), (33, 145, 140), (94, 201, 98), (253, 231, 37)])

CONFIG = """
    [field ramp]
    shape   = 5, 3
    init    = j == 1 and i == 2 ? nan : j == 2 and i == 2 ? inf : i
    picture = ramp.png
    save    = no

    [loop flip]
    do = ramp = 7 - 2 * ramp

    [field cube]
    shape   = 3, 4, 5
    type    = float32
    init    = i == 1 ? k : 4 - k
    picture = cube.png

    [field flat]
    shape   = 2, 2
    picture = flat.png

    [field tall]
    shape   = 4100, 300
    init    = i
    picture = tall.png
"""


def draw(hyapp, config, ranks):
    if hyapp.run(config, ranks=ranks).warnings_about("without libpng"):
        pytest.skip("hyapp was built without libpng")


@pytest.fixture(scope="module")
def pictures(module_hyapp):
    draw(module_hyapp, CONFIG, ranks=3)
    found = {}
    for path in module_hyapp.folder.glob("*.png"):
        with Image.open(path) as image:
            found[path.stem] = np.asarray(image.convert("RGBA")).astype(int)
    return found


def assert_colours(pixels, expected):
    np.testing.assert_allclose(pixels[..., :3], expected, rtol=0, atol=3)
    assert (pixels[..., 3] == 255).all()


def test_final_values_span_viridis_with_row_0_on_top(pictures):
    assert pictures["ramp"].shape == (5, 3, 4)
    assert_colours(pictures["ramp"][:, 0], VIRIDIS[::-1])


def test_nan_is_transparent(pictures):
    assert pictures["ramp"][2, 1, 3] == 0


def test_three_axes_show_the_middle_slice(pictures):
    assert_colours(pictures["cube"], [VIRIDIS] * 4)


def test_a_constant_field_is_one_opaque_colour(pictures):
    assert_colours(pictures["flat"], np.broadcast_to(pictures["flat"][0, 0, :3], (2, 2, 3)))


def test_a_large_field_is_shrunk_in_proportion(pictures):
    height, width, _ = pictures["tall"].shape
    assert 1024 <= height <= 2048
    assert width == pytest.approx(height * 300 / 4100, abs=1)
    assert_colours(pictures["tall"][[0, height // 2, -1], 0], VIRIDIS[::2])


def test_four_axes_show_the_middle_slice_and_a_wide_field_is_shrunk(hyapp):
    four = np.full((3, 5, 2, 4), np.nan)
    four[1, 2, 0] = 1
    hyapp.write_arrays(four=four, wide=np.ones((30, 5000)))
    fields = [f"[field {name}]\nfile = in.h5\npicture = {name}.png\n" for name in ("four", "wide")]
    draw(hyapp, fields, ranks=2)
    with Image.open(hyapp.folder / "four.png") as picture:
        assert np.asarray(picture.convert("RGBA"))[..., 3].tolist() == [[255] * 4, [0] * 4]
    with Image.open(hyapp.folder / "wide.png") as picture:
        assert 1024 <= picture.width <= 2048


def test_a_picture_that_cannot_be_written_costs_only_a_warning(hyapp):
    (hyapp.folder / "taken.png").mkdir()
    run = hyapp.run("[field u]\nshape = 2, 2\ninit = i\nsave = yes\npicture = taken.png\n")
    assert run["u"].tolist() == [[0, 0], [1, 1]] and run.warnings_about("taken.png")


def test_it_fails_the_run_if_the_field_is_not_saved(hyapp):
    (hyapp.folder / "taken.png").mkdir()
    hyapp.attempt("[field u]\nshape = 2, 2\npicture = taken.png\n").assert_failed("taken.png")
