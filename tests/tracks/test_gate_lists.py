import pytest

from tracks.courses import pack
from tracks.errors import InputError
from tracks.gate_lists import read_gate_list

H = 0.70711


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
        f"name,x_val,y_val,z_val,w_val,x_val,y_val,z_val\nGate10_3,15,0,-2,{H},0,0,-{H}\nGate9,5.5,0,-2,{H},0,0,-{H}\n",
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
