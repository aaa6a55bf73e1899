"""Each dialect's text, written here with planted values."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flumecast.errors import FlumecastError
from flumecast_offline.readers import ReadOptions, open_recordings
from support.damage import damaged

X, Y = (1.5, 2.5, 3.5, 4.5), (10.25, 20.25, 30.25)
POINTS = [(x, y, x + y, x - y) for y in Y for x in X]
FIELD = np.array([np.add.outer(Y, X), -np.subtract.outer(Y, X)], np.float32)
HOLED = FIELD.copy()
HOLED[:, 0, 1] = np.nan


def rows(form, points=POINTS, good="", bad="", zero=False):
    """The second point of POINTS gets the `bad` flag."""
    lines = []
    for point in points:
        x, y, u, v = (*point[:2], 0, 0) if zero and point == POINTS[1] else point
        lines.append(form.format(x=x, y=y, u=u, v=v, flag=bad if point == POINTS[1] else good))
    return "\n".join(lines) + "\n"


def read(folder, text, name="frame.any", **options):
    (folder / name).write_text(text, "utf-8")
    (recording,) = open_recordings([folder / name], ReadOptions(**options))
    return recording


DAVIS = '#DaVis 8.1.6 2D-vector 32 3 4 "position" "mm" "position" "mm" "velocity" "m/s"\n'
TSI = 'TITLE="C:\\a.vec" VARIABLES="X mm", "Y mm", "U m/s", "V m/s", "CHC", '
TSI += 'DATASETAUXDATA Application="PIV" ZONE I=4, J=3, F=POINT\n'
TECPLOT = 'TITLE = "B1"\nVARIABLES = "x [mm]", "y [mm]", "Velocity u [m/s]", "Velocity v [m/s]", "isValid"\n'
DANTEC = ">>*HEADER*<<\nGridSize:{Width=4, Height=3}\nTimeStamp:#2, 0.25 s\n>>*DATA*<<\n"
DIALECTS = {
    "DaVis 8": DAVIS + rows("{x}\t{y}\t{u}\t{v}", POINTS[::-1], zero=True).replace(".", ","),
    "DaVis 10": '#DaVis 10.x 2C vector field 4 3 4 "x [mm]";"y [mm]";"Vx [m/s]";"Vy [m/s]"\n'
    + rows("{x};{y};{u};{v}", zero=True),
    "DaVis Tecplot": TECPLOT
    + 'ZONE T="Frame 0", I=4,\nJ=3, F=POINT\nSTRANDID=1, SOLUTIONTIME=0.25\n'
    + rows("{x} {y} {u} {v} {flag}", good=1, bad=0),
    "DaVis CSV": "x [mm];y [mm];Velocity u [m/s];Velocity v [m/s];Velocity |V| [m/s];isValid\n"
    + rows("{x};{y};{u};{v};9;{flag}", good=1, bad=0),
    "TSI": TSI + rows("{x}, {y}, {u}, {v}, {flag}", good=1, bad=-1),
    "Dantec": DANTEC
    + "x,y,x (pix)[pix],y (pix)[pix],x (mm)[mm],y (mm)[mm],U pix[pix],V pix[pix],U[m/s],V[m/s],Status\n"
    + rows("0,0,7,7,{x},{y},1,1,{u},{v},{flag}", good=16, bad=1),
    "Dantec in words": DANTEC
    + '"X (mm)[mm]","Y (mm)[mm]","Z (mm)[mm]","Status[-]","U[m/s]","V[m/s]"\n'
    + rows('{x},{y},0,"{flag}",{u},{v}', good="Valid", bad="Rejected"),
    "PIVlab": "PIVlab, ASCII chart output - 01-Jan-2026\nFRAME: 1, filenames: A: a.tif & B: b.tif, factor: 0.001\n"
    + "x [mm],y [mm],u [m/s],v [m/s],Vector type [-]\n"
    + rows("{x},{y},{u},{v},{flag}", sorted(POINTS), good=1, bad=0),
    "OpenPIV": "# x\ty\tu\tv\tflags\tmask\n" + rows("{x}\t{y}\t{u}\t{v}\t0\t{flag}", good=0, bad=1),
    "no header, 0 is good": rows(" {x}  {y} {u} {v} 12.5 {flag}", good=0, bad=1),
    "no header, 1 is good": rows("{x},{y},{u},{v},{flag}", good=1, bad=0),
    "PIVlab between blanks": "x [mm] y [mm] u [m/s] v [m/s] Vector type [-]\n"
    + rows("{x} {y} {u} {v} {flag}", good=2, bad=0),
    "Dantec Tecplot": 'TITLE="DynamicStudio"\nVARIABLES="x" "y" "U" "V" "Status"\nZONE I=4 J=3\n'
    + rows("{x} {y} {u}\n{v} {flag}", good=16, bad=4)
    + 'DATASETAUXDATA run="1"\n',
    "without dimensions": "x/D,y/D,u/U0,v/U0,mask\n" + rows("{x},{y},{u},{v},{flag}", good=0, bad=1),
    "speed beside Vx": "x y V Vx Vy valid\n" + rows("{x} {y} 9 {u} {v} {flag}", good=1, bad=0),
    "x-z plane": "x,y,z,u,v,valid\n" + rows("{x},5,{y},{u},{v},{flag}", good=1, bad=0),
    "a row left out": "Run 3\n\nX (mm)  Y (mm)  U (m/s)  V (m/s)\n" + rows("{x} {y} {u} {v}", POINTS[:1] + POINTS[2:]),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_values_land_on_their_coordinates_and_flags_are_honoured(tmp_path, dialect):
    recording = read(tmp_path, DIALECTS[dialect])
    assert (recording.grid.x, recording.grid.y) == (X, Y)
    np.testing.assert_array_equal(recording.read(0, 1)[0], HOLED)
    if "m/s" in DIALECTS[dialect]:
        assert (recording.grid.length_unit, recording.grid.units) == ("mm", ("m/s", "m/s"))


def test_the_direction_of_y_follows_the_picture(tmp_path):
    assert not read(tmp_path, DIALECTS["DaVis 8"]).grid.y_down
    assert read(tmp_path, DIALECTS["PIVlab"]).grid.y_down
    assert not read(tmp_path, DIALECTS["PIVlab"], y_direction="up").grid.y_down


def test_the_flags_option(tmp_path):
    np.testing.assert_array_equal(read(tmp_path, DIALECTS["TSI"], flags="ignore").read(0, 1)[0], FIELD)
    assert np.isnan(read(tmp_path, DIALECTS["Dantec"], flags="strict").read(0, 1)).all()


def test_tecplot_zones_in_blocks_are_frames(tmp_path):
    text = "VARIABLES = X, Y, U, V\n"
    for frame in range(3):
        values = (np.array(POINTS) * [1, 1, frame + 1, frame + 1]).T.ravel()
        text += f"ZONE I=4, J=3, DATAPACKING=BLOCK, SOLUTIONTIME={frame / 4}\n"
        text += "\n".join(" ".join(map(str, values[at : at + 5])) for at in range(0, 48, 5)) + "\n"
    recording = read(tmp_path, text)
    assert recording.times.tolist() == [0, 0.25, 0.5]
    np.testing.assert_array_equal(recording.read(0, 3), [FIELD, 2 * FIELD, 3 * FIELD])


def test_a_column_of_times_makes_frames(tmp_path):
    recording = read(tmp_path, "t [ms],x,y,u,v\n" + rows("20,{x},{y},{v},{u}") + rows("10,{x},{y},{u},{v}"))
    assert (recording.times.tolist(), recording.time_unit) == ([0.01, 0.02], "s")
    np.testing.assert_array_equal(recording.read(0, 2), [FIELD, FIELD[::-1]])


def test_options_name_columns_and_scale_them(tmp_path):
    text = rows("{u} 7.5 {y} {x} {v}")
    recording = read(
        tmp_path, text, columns=("u", "-", "y", "x", "v"), length_scale=2, velocity_scale=0.5, length_unit="mm"
    )
    assert (recording.grid.x, recording.grid.length_unit) == ((3, 5, 7, 9), "mm")
    np.testing.assert_array_equal(recording.read(0, 1)[0], FIELD / 2)
    named = read(tmp_path, "a,b,c,d\n" + rows("{x},{y},{u},{v}"), coordinates=("a", "b"), variables=("C", "D"))
    np.testing.assert_array_equal(named.read(0, 1)[0], FIELD)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('#DaVis 8.1.6 2D-image 3 4 "" "mm"\n1\t2\t3\t4\n', "not of vectors"),
        (DAVIS + rows("{x}\t{y}\t{u}\t{v}", POINTS[:8]), "cut short"),
        ("a,b,c,d\n" + rows("{x},{y},{u},{v}"), "`variables=`"),
        ("x,y,u,v\n" + rows("{x},{y},{u},"), "v has no values"),
        ("x,y,z,u,v\n" + rows("{x},{y},0,{u},{v}") + rows("{x},{y},1,{u},{v}"), "volume"),
        ("".join(f"{n / 10},{n**2},1,2\n" for n in range(40)), "no rectangular grid"),
        ('VARIABLES="x","y","u","v"\nZONE N=12, E=6, F=FEPOINT\n' + rows("{x} {y} {u} {v}"), "unstructured"),
        ("Notes of 3 May\n", "no table"),
        ("", "empty"),
    ],
)
def test_what_is_no_field_is_refused_with_its_name_and_cause(tmp_path, text, cause):
    with pytest.raises(FlumecastError, match=rf"frame\.any.*{cause}"):
        read(tmp_path, text)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    shape=st.tuples(st.integers(4, 9), st.integers(4, 9)),
    separator=st.sampled_from([",", ";", "\t", " ", ", ", "   "]),
    comma=st.booleans(),
    header=st.booleans(),
    jitter=st.sampled_from([0, 1e-3]),
    seed=st.integers(0, 999),
)
def test_any_order_separator_or_rounding_gives_the_same_field(
    tmp_path_factory, shape, separator, comma, header, jitter, seed
):
    random = np.random.default_rng(seed)
    field = random.normal(size=(2, *shape)).round(4)
    y, x = np.indices(shape) * 0.7 - 1 + random.uniform(-jitter, jitter, (2, *shape))
    table = random.permutation(np.stack([x, y, *field]).reshape(4, -1).T)
    text = "\n".join(separator.join(f"{value:.4f}" for value in row) for row in table)
    text = text.replace(".", ",") if comma and "," not in separator else text
    recording = read(tmp_path_factory.mktemp("any"), (separator.join("xyuv") + "\n") * header + text)
    np.testing.assert_allclose(recording.read(0, 1)[0], field, rtol=1e-6)
    np.testing.assert_allclose(recording.grid.x, np.arange(shape[1]) * 0.7 - 1, atol=2e-3)


@settings(derandomize=True, deadline=None, max_examples=400, database=None)
@given(text=damaged(DIALECTS.values()))
def test_damaged_text_is_read_or_refused_and_never_crashes(tmp_path_factory, text):
    try:
        recording = read(tmp_path_factory.getbasetemp(), text)
    except FlumecastError as error:
        assert "frame.any" in str(error)
    else:
        assert recording.read(0, 1).shape == (1, *recording.grid.shape)
