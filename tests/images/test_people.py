"""Who is in which file: the evident answer, or a refusal."""

import openpyxl
import pytest
from facecore.gallery.enrolment import refuse_doubts
from facecore.images.people import named_photos
from facecore.matching.methods import Method


@pytest.fixture
def names(tmp_path):
    def read(files, given=""):
        for file in files.split():
            (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / file).touch()
        paths = sorted(tmp_path.glob(given)) if given else tmp_path
        refuse_doubts(pairs := named_photos(paths), Method("elastic"))
        return " ".join(pair.name for pair in pairs)

    return read


@pytest.mark.parametrize(
    ("files", "given", "people"),
    [
        ("Ada/1.png Ada/2.png Bob/1.png", "", "Ada Ada Bob"),
        ("Ada/1.png Bob/1.png", "*", "Ada Bob"),
        ("all/Ada/1.png all/Bob/1.png", "", "Ada Bob"),
        ("Ada/2019/1.png Ada/2020/1.png Bob/2020/1.png", "", "Ada Ada Bob"),
        ("Ada/photos/1.png Bob/photos/1.png", "", "Ada Bob"),
        ("staff/Ada/1.png staff/Bob/1.png guests/Cy/1.png", "*", "Cy Ada Bob"),
        ("Ada.png 1001.png 1002.png", "", "1001 1002 Ada"),
        ("G01.png N01.png", "", "G01 N01"),
        ("Ada/2020/1.png Bob/2020/1.png", "*", "Ada Bob"),
        ("Ada/1.png Bob/1.png #recycle/Ada/1.png $RECYCLE.BIN/1.png", "", "Ada Bob"),
        ("Ada/1.png Bob/1.psd", "", "Ada Bob"),
        ("Ada/Ada_1.png Ada/Ada_2.png", "Ada", "Ada Ada"),
    ],
)
def test_evident_layouts_are_read(files, given, people, names):
    assert names(files, given) == people


@pytest.mark.parametrize(
    ("files", "given"),
    [
        ("staff/Ada/1.png staff/Bob/1.png guests/Cy/1.png guests/Di/1.png", ""),
        ("2023/Jan.png 2024/Jan.png", "*/*"),
        ("train/Ada/1.png train/Bob/1.png test/Ada/1.png test/Bob/1.png", ""),
        ("Ada/front.png Bob/front.png", "*/*"),
        ("Ada/badge.png Bob/badge.png", "*/*"),
        ("Ada/1.png Ada/2.png Ada/3.png", "Ada"),
        ("Ada_1.png Ada_2.png Bob_1.png", ""),
        ("Ada_1.png Ada_2.png", ""),
        ("IMG_0042.jpg", ""),
    ],
)
def test_layouts_that_would_merge_or_split_people_are_refused(files, given, names):
    with pytest.raises(ValueError, match=r"could be one person|not named after a person"):
        names(files, given)


def test_a_roster_names_its_photos(names, tmp_path):
    (tmp_path / "class.csv").write_text("Class 4B\n\nName;Photo\nAda;x/1.png\n1001;x/2.png\n")
    assert names("x/1.png x/2.png", "*.csv") == "Ada 1001"


@pytest.mark.parametrize("photos", [None, {"Ada": "a.png"}, [7], [("Ada", "a.png", 1)]])
def test_what_is_no_list_of_photos_is_named(photos):
    with pytest.raises(ValueError, match="pair"):
        named_photos(photos)


def test_a_link_that_leads_back_up_is_passed_over(names, tmp_path):
    (tmp_path / "Ada").mkdir()
    (tmp_path / "Ada/up").symlink_to("..")
    assert names("Ada/1.png Bob/1.png") == "Ada Bob"


@pytest.mark.parametrize("header", ["Name,Surname,Photo", "First name,Last name,Picture"])
def test_a_surname_is_part_of_the_name(header, names, tmp_path):
    (tmp_path / "class.csv").write_text(f"{header}\nJan,Berg,1.png\nJan,Holm,2.png\n")
    assert names("1.png 2.png", "*.csv") == "Jan Berg Jan Holm"


@pytest.mark.parametrize(("style", "shown"), [("General", "7"), ("0000", "0007"), ('"N"00', "N07")])
def test_a_workbook_is_read_as_it_is_shown(style, shown, names, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["name", "photo"])
    book.active.append([7, "a.png"])
    book.active["A2"].number_format = style
    book.copy_worksheet(book.active).sheet_state = "hidden"
    notes = book.create_sheet("notes")
    notes["A1"] = notes["Z1048576"] = "x"
    book.save(tmp_path / "class.xlsx")
    assert names("a.png", "*.xlsx") == shown
