import pytest

from crewrt.documents.reader import document_text
from crewrt.documents.tables import read_table
from crewrt.errors import InputError


@pytest.mark.parametrize(
    ("text", "header", "rows"),
    [
        ('a,b\n\n"1\n2",3\na,b\n4,5\n', ["a", "b"], [(3, ["1\n2", "3"]), (6, ["4", "5"])]),
        ("sep=:\na:b\n1,5:2\n", ["a", "b"], [(3, ["1,5", "2"])]),
        ("a;b\n1,5,6;2\n3,4,5;6\n", ["a", "b"], [(2, ["1,5,6", "2"]), (3, ["3,4,5", "6"])]),
        ("Prices\nMay\na|b\n1|2\n", ["a", "b"], [(4, ["1", "2"])]),
        ('"Best" prices,May,\na,b,c\n1,2,3\n', ["a", "b", "c"], [(3, ["1", "2", "3"])]),
        ("a,b,c\n1,2\n3,4\n", ["a", "b", "c"], [(2, ["1", "2"]), (3, ["3", "4"])]),
        ("a\nrain, snow\nhail\n", ["a"], [(2, ["rain, snow"]), (3, ["hail"])]),
    ],
)
def test_a_table_is_found_by_its_shape_and_its_rows_keep_their_lines(text, header, rows):
    table = read_table(text, "t.csv", strict=True)
    assert table.header.cells == header
    assert [(row.line, row.cells) for row in table.rows] == rows


def test_expected_names_find_a_header_that_the_shape_would_not():
    table = read_table("Exported,May\na,b\n1,2\n", "t.csv", strict=True, count_known=lambda cells: cells.count("a"))
    assert [(row.line, row.cells) for row in table.titles] == [(1, ["Exported", "May"])]
    assert (table.header.line, table.header.cells) == (2, ["a", "b"])


def test_a_misplaced_quote_is_refused_only_when_reading_strictly():
    text = 'item,size\n"Big" mug,2\n'
    assert document_text(text.encode(), "t.csv") == "item: Big mug; size: 2"
    with pytest.raises(InputError, match=r"Line 2 of t\.csv has a quote"):
        list(read_table(text, "t.csv", strict=True).rows)


def test_titles_and_cells_without_a_column_stay_in_the_text():
    assert document_text(b"Prices\na,b\n1,\n2,3,4\n5,6\n", "t.csv") == "Prices\na: 1\na: 2; b: 3; 4\na: 5; b: 6"


@pytest.mark.parametrize(
    ("text", "line"),
    [
        ("name,city,\nAnn,Hull,new\nBob,York,old\n", 1),
        ("name;city; ;\nAnn;Hull;new;1\nBob;York;old;2\n", 1),
        (",name,city,\n1,Ann,Hull,new\n2,Bob,York,old\n", 1),
        ("Customers,,\nname,city,\nAnn,Hull,new\nBob,York,old\n", 2),
        ("Customers,May\nname,city,\nAnn,Hull,new\nBob,York,old\nCy,Ely,new\n", 2),
    ],
)
def test_a_header_with_no_expected_name_may_leave_its_last_columns_unnamed(text, line):
    table = read_table(text, "t.csv", strict=True, count_known=lambda cells: 0)
    assert table.header.line == line
    assert "Ann" in next(table.rows).cells
