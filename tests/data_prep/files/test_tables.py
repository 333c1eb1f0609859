"""A table as people save it gives the same rows as the folder tree that it lists."""

import datetime
import json
import shutil
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from data_prep import DataError
from data_prep.files import finder as files
from data_prep.files import tables
from data_prep.files.times import decimal_marks, parse_seconds
from data_prep.problems import InputReport
from tests.support.trees import SPEC, build_parts, origins, rows_of, what_models_see, write_image


@pytest.fixture
def lines(source):
    return [(str(path), *path.parts[1:3]) for path in sorted(Path("images").rglob("*.png"))]


def as_csv(lines, header="path,category,subcategory"):
    return "".join(f"{line}\n" for line in [header, *map(",".join, lines)])


def workbook(rows, name="table.xlsx"):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the sheet after this one"])
    sheet = book.create_sheet("Parts")
    for row in rows:
        sheet.append(row)
    book.save(name)
    return Path(name)


def test_every_spelling_of_a_table_gives_the_rows_of_its_tree(built, lines):
    clean, text = what_models_see(), as_csv(lines)
    header = ("path", "category", "subcategory")
    variants = {
        "excel.csv": ("sep=;\nLine 3, März;;\n\n" + text.replace(",", ";").replace("\n", "\r\n;;\r\n")).encode(
            "cp1252"
        ),
        "bom.CSV": text.replace(",", ", ").encode("utf-8-sig"),
        "unicode.txt": text.replace(",", "\t").encode("utf-16"),
        "upper.tsv": text.upper().replace("SUBCAT", "Sub-cat").replace(",", "\t").encode(),
        "windows.csv": text.replace("images/", "D:/Old PC/images/").replace("/", "\\").encode(),
        "names.csv": as_csv(
            [(Path(path).stem, *rest) for path, *rest in reversed(lines)], "File,Category,Label"
        ).encode(),
        "table.jsonl": "\n\n".join(json.dumps(dict(zip(header, line, strict=True))) for line in lines).encode(),
        "table.xlsx": workbook([["Inspection"], [], header, *lines]).read_bytes(),
    }
    for name, content in variants.items():
        Path(name).write_bytes(content)
        said = build_parts(root=name)["warnings"]
        assert ["is not UTF-8" in line for line in said] == [True] * (name in ("excel.csv", "unicode.txt"))
        assert what_models_see() == clean


def test_a_build_can_be_made_again_from_its_own_list_of_sources(built):
    clean = what_models_see()
    with pytest.raises(DataError, match="copy it elsewhere"):
        build_parts(root=built / "sources.jsonl")
    build_parts(root=shutil.copy(built / "sources.jsonl", "again.jsonl"))
    assert what_models_see() == clean


def test_groups_and_views_in_a_table_are_kept_to_in_any_letter_case(cwd):
    Path("parts.yaml").write_text(SPEC.partition("  nut")[0].replace("split: train", "split: 0.5"))
    lines = []
    for name, case in zip(("good", "stain", "scratch", "crack"), [str.lower, str.upper] * 2, strict=True):
        for part in range(8):
            for view in ("top", "side"):
                write_image(path := Path(name, f"{part}_{view}.png"))
                lines.append((str(path), name, case(f"p{part}"), case(view)))
    Path("table.csv").write_text(as_csv(lines, "path,subcategory,group,view"))
    build_parts(root="table.csv")
    parts = {}
    for split in ("train", "test"):
        assert len(rows_of(split=split)) == 64
        for row in rows_of(split=split):
            names = [Path(origins()[image]["path"]).stem.split("_") for image in row.images]
            assert {view for _, view in names} == {row.meta.view}
            assert [part for part, _ in names].count(names[-1][0]) == 1
            assert all(parts.setdefault(part, split) == split for part, _ in names)


def test_all_that_is_wrong_with_a_table_is_named_by_line(lines):
    write_image(Path("elsewhere/nut0_good.png"))
    extra = [("gone.png", "nut", "good"), ("nut0_good.png", "nut", "good"), ("x.png", "nut", "dent"), ("Total", "", "")]
    Path("table.csv").write_text(as_csv([line for line in lines if line[1:] != ("bolt", "crack")] + extra))
    with pytest.raises(DataError) as caught:
        build_parts(root="table.csv")
    for words in (
        "line 30: no such file",
        "line 31: could mean",
        "name: dent (1)",
        "line 33: left out",
        "no crack in bolt",
    ):
        assert words in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", "photo,kind\na.png,good", "needs the columns path, subcategory; found photo, kind"),
        ("t.csv", "", "found nothing"),
        ("t.csv", "path,subcategory,Path\na,b,c", "line 1: path and Path could both be the column path"),
        ("t.csv", "image,class,defect\na,b,c", "line 1: class and defect could both be the column subcategory"),
        ("t.csv", "path,subcategory,start\na.mp4,good,1,5", "line 2: has more cells than the header"),
        ("t.csv", 'path,subcategory\n"a.png,good\nb.png,good\n', "line 2: a quote is not closed"),
        ("t.jsonl", "[1]", "line 1: not a JSON object"),
        ("t.xlsx", "text", "cannot be read as a workbook"),
        ("t.xls", "text", "save it as .xlsx"),
        ("t.pdf", "text", "neither a folder, nor a file of labels"),
    ],
)
def test_a_table_that_cannot_be_read_is_refused_by_file_and_cause(source, name, content, cause):
    Path(name).write_text(content)
    with pytest.raises(DataError, match=f"^{name}.*{cause}"):
        build_parts(root=name)


def test_a_table_past_the_limit_is_refused(lines, monkeypatch):
    monkeypatch.setattr(tables, "MAX_TABLE_BYTES", 100)
    monkeypatch.setattr("data_prep.files.workbook.MAX_BYTES", 100)
    Path("table.csv").write_text(as_csv(lines))
    for name in ("table.csv", workbook(lines)):
        with pytest.raises(DataError, match="over the limit of 100 bytes"):
            build_parts(root=name)


def test_a_workbooks_typed_cells_read_as_they_are_shown(cwd):
    path = workbook([["name", "start"], [7.0, datetime.time(0, 1, 5, 500_000)], [1.5, datetime.timedelta(seconds=90)]])
    records = [record.cells for record in tables.read_table(path, {"name": (), "start": ()}, ["name"], InputReport())]
    assert [(cells["name"], parse_seconds(cells["start"], {"."})) for cells in records] == [("7", 65.5), ("1.5", 90)]


def test_merged_cells_further_sheets_and_minutes_taken_for_hours_read_as_they_are_shown(cwd):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet()):
        for row in (["group", "start"], [sheet.title, datetime.time(1, 15)], [None, 3]):
            sheet.append(row)
        sheet.merge_cells("A2:A3")
        sheet["B2"].number_format = "h:mm"
    book.save("table.xlsx")
    records = tables.read_table(Path("table.xlsx"), {"group": (), "start": ()}, ["group"], InputReport())
    expected = [(sheet, start) for sheet in book.sheetnames for start in ("1:15", "3")]
    assert [tuple(record.cells.values()) for record in records] == expected


def test_what_may_be_lost_from_a_table_is_named(lines):
    rows = [(f"D:/line{1 + (n == 5)}/{path}", *rest, f"p{n}" * (n != 3), "x") for n, (path, *rest) in enumerate(lines)]
    Path("table.csv").write_text(as_csv(rows, "path,category,subcategory,Patient ID,split"))
    columns, group, starts = build_parts(root="table.csv")["warnings"]
    assert "ignored the columns split" in columns
    assert group.startswith("table.csv, line 5: has no group")
    assert starts.endswith("D:/line1 and D:/line2")
    shutil.copy("table.csv", "images")
    assert build_parts()["warnings"][0].startswith("images/table.csv: not read")


def test_a_sign_is_part_of_a_label(lines):
    Path("parts.yaml").write_text(SPEC.replace("stain", "1").replace("scratch", "A"))
    rows = [(path, name, {"stain": "1", "scratch": "a"}.get(label, label)) for path, name, label in lines]
    Path("table.csv").write_text(as_csv([*rows, ("a.png", "nut", "-1"), ("b.png", "nut", "A-")]))
    assert build_parts(root="table.csv")["warnings"][0].endswith("does not name: -1 (1), A- (1)")


def test_files_of_one_name_are_not_searched_again_for_every_row(monkeypatch):
    looks, folders = [], files._folders
    monkeypatch.setattr(files, "_folders", lambda path: looks.append(path) or folders(path))
    paths = [Path(f"root/part{number}/top.png") for number in range(200)]
    finder = files.Finder(Path("root"), paths)
    assert [finder.find(f"C:\\old\\PART{number}\\top.png") for number in range(200)] == [[path] for path in paths]
    assert len(looks) <= 3 * 200


@given(st.integers(0, 10**7), st.sampled_from(".,"))
def test_every_spelling_of_a_time_reads_the_same(hundredths, mark):
    seconds = hundredths / 100
    minutes, rest = divmod(seconds, 60)
    spellings = [
        f"{seconds:.2f}",
        f"{seconds:.3f} s",
        f"{seconds:,.2f}",
        f"{seconds:.8E}",
        f"{minutes:.0f}:{rest:05.2f}",
    ]
    spellings.append(f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{rest:06.3f}")
    texts = [text.translate(str.maketrans(".,", ",.")) if mark == "," else text for text in spellings]
    assert [parse_seconds(text, decimal_marks(texts)) for text in texts] == pytest.approx([seconds] * 6)


@pytest.mark.parametrize(("text", "others"), [("1,250", ["2.5"]), ("1.250", ["2,5"]), ("1.250", ["2,5", "3.5"])])
def test_a_number_that_may_hold_a_thousands_mark_is_not_guessed(text, others):
    with pytest.raises(ValueError, match="could be 1250 seconds or a thousandth of that"):
        parse_seconds(text, decimal_marks([text, *others]))


@pytest.mark.parametrize("text", ["-1", "nan", "1e999", "1:75", "1.2.3", "s"])
def test_what_is_no_time_is_refused(text):
    with pytest.raises(ValueError, match="neither seconds"):
        parse_seconds(text, {"."})
