import pytest

from tracks.base.errors import InputError
from tracks.courses import pack
from tracks.gate_lists import read_gate_list

H = 0.70711
pytestmark = pytest.mark.filterwarnings("error")


def read(tmp_path, text, **options):
    (tmp_path / "gates.csv").write_bytes(text.encode())
    return read_gate_list(tmp_path / "gates.csv", **options)


@pytest.mark.parametrize(
    "text",
    [
        "x,y,z\n5.5,0,-2\n15,0,-2\n",
        "5.5,0,-2\n15,0,-2",
        'x,y,z,notes\n5.5,0,-2,a\n15,0,-2,"slow; turn; left"\n',
        "id,x,y,z,Remarks\n1,5.5,0,-2,fast\n2,15,0,-2,\n",
        "\ufeffZ (m);Y (m);X (m)\r\n-2;0;5,5\r\n;;\r\n-2;0;15\r\n\r\n",
        "My track, 2027\n\nx\ty\tz\n5.5\t0\t-2\n15\t0\t-2\n",
        "x, y, z, Yaw\n5.5, 0, -2, -90\n15, 0, -2, 270\n",
        "x,y,z,yaw_rad\n5.5,0,-2,-1.5708\n15,0,-2,-1.5708\n",
        "x,y,z,heading_deg\n5.5,0,-2,0\n15,0,-2,0\n",
        f"qz,qy,qx,qw,x,y,z\n-{H},0,0,{H},5.5,0,-2\n-1,0,0,1,15,0,-2\n",
        f"name,x_val,y_val,z_val,w_val,x_val,y_val,z_val\nGate9,5.5,0,-2,{H},0,0,-{H}\nGate10_3,15,0,-2,{H},0,0,-{H}\n",
        "x,y,z,Heading (°)\n5.5,0,-2,0\n15,0,-2,0\n",
        "# x,y,z\n5.5,0,-2\n15,0,-2\n",
        ",x,y,z\n0,5.5,0,-2\n1,15,0,-2\n",
        'x,y,z,notes\n5.5,0,-2,Gate2\n15,0,-2,"Gate1\nis next"\n',
        "position.x_val,position.y_val,position.z_val\n5.5,0,-2\n15,0,-2\n",
    ],
)
def test_every_ordinary_form_gives_the_same_gates(tmp_path, text):
    track = read(tmp_path, text)
    assert [gate.position for gate in track.gates] == [(5.5, 0, -2), (15, 0, -2)]
    assert pack([track]).gates["normal"].ravel() == pytest.approx([1, 0, 0] * 2, abs=1e-4)
    assert track.start.position == pytest.approx((1.5, 0, -2))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3,90\n", "no header"),
        ("name,w_val,x_val,y_val,z_val,x_val,y_val,z_val\na,1,0,0,0,0,5,-2\n", "two columns"),
        ("x,y,z,\n0,5,-2,90\n", "'number 4' is unknown"),
        ("gate,x,y,z\n2,0,9,0\n1,0,5,0\n", "not in order"),
        ("x,y,z,yaw\n1,2,3,1.5\n", "degrees or radians"),
        ("x,y,z,widht\n1,2,3,2\n", "'widht' is unknown"),
        ("x,y,z\n1,5,2,3\n", "line 2 has more cells"),
        ("x;y;z\n1.234;2,5;3\n", "ambiguous"),
        ("x,y,z\n1,,3\n", "line 2: y is ''"),
        ("x,y,z,qw,qx,qy,qz\n1,2,3,0,0,0,0\n", "zero quaternion"),
        ("x,y,z,width\n1,2,3,0.5\n", "too small"),
        ("x,y,z\n", "no gates"),
        ("name,x,y,z\nGate1,0,6,-1\nGate2,4,15,-2\nGate1,0,6.01,-1\n", "2 and 4 are both gate 1"),
        ("name,x,y,z\nGate2,0,6,-1\nTree,4,15,-2\nGate1,0,9,-1\n", "line 3 is named 'Tree'"),
        ("name,x,y,z\nG10,0,6,-1\nG2,4,15,-2\n", "not in order at line 3"),
        ("id,x,y,z\n1,0,6,-1\n1,4,15,-2\n", "not in order at line 3"),
        ("id,name,x,y,z\nGate1,Gate2,0,6,-1\nGate2,Gate1,4,15,-2\n", "different orders"),
        ("name,x,y,z\nstart,0,0,0\npad,1,0,0\na,0,6,-1\n", "both a start"),
        ("x,y,z,rotation\n0,6,-1,90°\n4,15,-2,45°\n", "'rotation' is unknown"),
        ("x,y,z,Direction\n0,6,-1,north\n", "'Direction' is unknown"),
        ("x,y,z,opening\n0,6,-1,2 m\n", "'opening' is unknown"),
        ("x,y,-z\n0,6,1\n", "needs the columns"),
        ("x,y,z,yaw\n0,6,-1,0\n4,15,-2,3.14\n8,15,-2,6.2832\n", "degrees or radians"),
        ("x,y,z,yaw\n0,6,-1,4.71\n4,15,-2,7.85\n", "degrees or radians"),
        ("x,y,z,yaw_deg\n0,6,-1,1e999\n", "line 2: yaw_deg is '1e999'"),
        ("0,3,-1\nx,y,z\n0,6,-1\n", "line 1 holds numbers above the header"),
        ("x,y,z,width,yaw_deg\n0,6,-1,90\n", "line 2 has fewer cells"),
        ("x,y,z\n0,6,-1\n#REF!,9,-1\n", "line 3: x is '#REF!'"),
        ('x,y,z,notes\n0,6,-1,"\n0,9,-1,a\n0,12,-1,"\n', "quotation mark on line 2"),
        ("name,x,y,z\na,0,6,-1\nb,4,15,-2\nTotal,4,21,-3\n", "'Total', is no gate"),
        ("0 6 -1\n4 15 -2\n", "not CSV"),
        ("x,y,z\n" + "".join(f"{n / 2},0,0\n" for n in range(10_001)), "10000"),
    ],
    ids=lambda value: value[:20],
)
def test_an_ambiguous_or_wrong_file_is_refused_by_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


def test_options_name_the_columns_and_the_start(tmp_path):
    track = read(tmp_path, "2,1,3,2.5\n", columns="y,x,z,width", start=(0, 0, 3))
    assert (track.gates[0].position, track.gates[0].width, track.start.position) == (
        (1, 2, 3),
        2.5,
        (0, 0, 3),
    )


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("name,x,y,z\ngate10_3,0,10,0\ngate2_1,0,2,0\ngate1_9,0,1,0\n", "sorted by the numbers"),
        ("name,x,y,z\nGate 2,0,2,0\nGATE-1,0,1,0\ngate_10,0,10,0\n", "sorted by the numbers"),
        ("name,x,y,z\na,0,1,0\n#b,4,15,-2\nc,0,2,0\nd,0,10,0\n", r"left out \(line 3\)"),
        ("0,1,0\n0,2,0\n// 0,3,0\n0,10,0\n", r"left out \(line 3\)"),
        ("start 0 0 0\n0,1,0\n0,2,0\n0,10,0\n", "line 1 is left out as a title"),
        ("x,y,z,Colour\n0,1,0,red\n0,2,0,\n0,10,0,\n", "'Colour' is left out"),
        ("id,x,y,z\n1,0,1,0\n2,0,2,0\nSumme,0,10,0\n", "'Summe', is read as a gate"),
        ("name,x,y,z\nhome,0,1,0\na,0,2,0\nb,0,10,0\n", "'home', is read as a gate"),
    ],
)
def test_nothing_is_left_out_or_reordered_without_a_word(tmp_path, text, note):
    with pytest.warns(UserWarning, match=note):
        track = read(tmp_path, text)
    assert [gate.position for gate in track.gates] == [(0, 1, 0), (0, 2, 0), (0, 10, 0)]


@pytest.mark.parametrize("name", ["StartBlock", "start"])
def test_a_row_named_start_is_the_pad_unless_the_option_replaces_it(tmp_path, name):
    text = f"name,x,y,z\ngate 1,0,6,-1\n{name},1,0,0\ngate 2,4,15,-2\n"
    with pytest.warns(UserWarning, match="line 3 is no gate"):
        track = read(tmp_path, text)
    assert track.start.position == (1, 0, 0)
    assert [gate.position for gate in track.gates] == [(0, 6, -1), (4, 15, -2)]
    with pytest.warns(UserWarning, match="--start replaces it"):
        assert read(tmp_path, text, start=(0, 2, 0)).start.position == (0, 2, 0)


@pytest.mark.parametrize("name", ["gates.yaml", "gates.txt"])
def test_yaml_is_told_that_csv_is_what_is_read(tmp_path, name):
    (tmp_path / name).write_text("gates: [[0.0, 5.0, 2.0],\n  [6.0, 12.0, 2.0]]\ninitial:\n")
    with pytest.raises(InputError, match="CSV") as refusal:
        read_gate_list(tmp_path / name)
    assert "--columns" not in str(refusal.value)
