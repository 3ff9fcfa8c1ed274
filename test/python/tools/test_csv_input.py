"""A CSV file as it is really saved gives what a clean one gives, or a message with the cause."""

from pathlib import Path

import numpy as np
import pytest

from harness import build, library, tool

NAN = np.nan
MATRIX = [[1.5, -2, 1234.5], [0.25, NAN, 7]]


@pytest.fixture(scope="module")
def echo(tmp_path_factory):
    """Gives the library of a model that returns these inputs."""
    folder, libraries = tmp_path_factory.mktemp("libraries"), {}

    def compile_once(inputs):
        if inputs not in libraries:
            names = [declaration.split()[1] for declaration in inputs.split(", ")]
            outputs = [f"y{number}" for number in range(len(names))]
            body = " ".join(f"{y} = Identity({x})" for x, y in zip(names, outputs, strict=True))
            path = Path(library(build(inputs, body, ", ".join(outputs))))
            libraries[inputs] = path.rename(folder / path.name)
        return libraries[inputs]

    return compile_once


def run(model, text, *flags, status=0):
    Path("data.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    saving = "--save-outputs", "out", "--save-format=npy"
    return tool("onnx-run", model, "--input", "data.csv", *saving, *flags, status=status)


def assert_outputs(*expected):
    for number, values in enumerate(expected):
        np.testing.assert_equal(np.load(f"out/output_{number}.npy").tolist(), values)


CLEAN = "a,b,c\n1.5,-2,1234.5\n0.25,,7\n"
SAME_MATRIX = {
    "clean": CLEAN,
    "no last line end": CLEAN.strip(),
    "byte order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "big-endian UTF-16": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "semicolons": CLEAN.replace(",", ";"),
    "bars": CLEAN.replace(",", "|"),
    "declared separator": "sep=:\r\n" + CLEAN.replace(",", ":"),
    "decimal commas": "a, kg;b;c\n1,5;-2;1.234,5\n0,25;;7\n",
    "decimal commas, no header": "1,5;-2,0;1\u202f234,5\n0,25;;7,0\n",
    "quoted decimal commas": 'a,b,c\n"1,5",-2,"1234,5"\n"0,25",,7\n',
    "thousands": 'a,b,c\n1.5,-2,"1,234.5"\n0.25,,7\n',
    "other spellings": "a,b,c\n+1.5,\u22122.,1.2345E+03\n.25,#N/A,007\n",
    "all quoted": '"a","b\nand more","c"\n"1.5","-2","1234.5"\n"0.25","","7"\n',
    "padding": 'a , b,c\n 1.5,\u00a0-2 , "1234.5" \n0.25, NA ,7\n',
    "blank lines": "\n\na,b,c\n\n1.5,-2,1234.5\n  \n0.25,,7\n\n\n",
    "empty rows at the end": CLEAN + ",,\n,,\n",
    "margins": ",,,,\n,a,b,c,\n,1.5,-2,1234.5,\n,0.25,,7,\n",
    "margins, no header": ",1.5,-2,1234.5,,\n,0.25,,7,,\n",
    "a separator after each row": "a,b,c\n1.5,-2,1234.5,\n0.25,,7,\n",
    "title": "Sales of 2024,,\nMade on Monday\n,,\n" + CLEAN,
    "title, no header": "Sales\n1.5,-2,1234.5\n0.25,,7\n",
    "no header": "1.5,-2,1234.5\n0.25,nan,7\n",
    "index": ",a,b,c\n0,1.5,-2,1234.5\n1,0.25,,7\n",
    "index saved twice": ",Unnamed: 0,a,b,c\n0,0,1.5,-2,1234.5\n1,1,0.25,,7\n",
    "index and numbered columns": ",0,1,2\n0,1.5,-2,1234.5\n1,0.25,,7\n",
}


@pytest.mark.parametrize("form", SAME_MATRIX)
def test_a_matrix_is_the_same_however_it_is_saved(echo, form):
    run(echo("float[n,3] X"), SAME_MATRIX[form])
    assert_outputs(MATRIX)


# The file, part of its message, the flag that the message names, and what that then gives.
AMBIGUITIES = [
    ('a,b,c\n1,2,"1,234"\n', "line 2, column 'c': '1,234' could", "--decimal=point", [1, 2, 1234]),
    ("a;b;c\n1;2;1.250\n", "line 2, column 'c': '1.250' could", "--decimal=comma", [1, 2, 1250]),
    ('a,b,c\n"0,5",1.250,1\n', "column 'a': '0,5' is not a", "--decimal=comma", [0.5, 1250, 1]),
    ("0,1,2\n5,6,8\n", "line 1: '0, 1, 2' could be the header", "--header=1", [5, 6, 8]),
    ("0,1,2\n", "line 1: '0, 1, 2' could be the header", "--header=none", [0, 1, 2]),
    ("2020,2021,2022\n.5,6,8\n", "could be the header", "--header=1", [0.5, 6, 8]),
    ("mean,2020,2025\n5,6,8\n", "line 1, column 1: 'mean' is not", "--header=1", [5, 6, 8]),
    ("a,b,c\n,,\n5,6,8\n", "line 2 has no values", "--empty-rows=skip", [5, 6, 8]),
]


@pytest.mark.parametrize("text, message, flag, row", AMBIGUITIES)
def test_an_ambiguous_file_needs_the_flag_that_its_message_names(echo, text, message, flag, row):
    report = run(echo("float[n,3] X"), text, status=1)
    assert message in report and flag in report
    run(echo("float[n,3] X"), text, flag)
    assert_outputs([row])


def test_another_number_settles_what_a_comma_means(echo):
    run(echo("float[n,3] X"), 'a,b,c\n"1,250",2,3\n4,5,6.5\n')
    assert_outputs([[1250, 2, 3], [4, 5, 6.5]])
    run(echo("float[n,3] X"), "a;b;c\n1,250;2.000;3\n4;5;6,5\n")
    assert_outputs([[1.25, 2000, 3], [4, 5, 6.5]])


@pytest.mark.parametrize(
    "text, message",
    [
        ("", "it has no header and no rows"),
        ("a,b,c\n1,2,5%\n", "line 2, column 'c': '5%' is not a number; format the cell"),
        ("1,x,3\n4,5,6\n", "line 1, column 2: 'x' is not a number"),
        ("a,b,c\n?,?,?\n4,5,6\n", "line 2, column 'a': '?' is not a number"),
        ('"a\n",b,c\n1,2,3\r\n4,5,"1,23,4"\n', "line 4, column 'c': '1,23,4' is not a number"),
        ("a,b,c\n1,2,1e39\n", "'1e39' does not fit input 'X', which is float32"),
        ("a,b,c\n1,2,3\n4,5\n", "line 3, which starts with '4', has 2 field(s)"),
        ("a,b,c\n1,2,3\n4,5,6,7\n", "has 4 field(s), but the table has 3; put quotes"),
        ("a,b,c\n1,2,3,5\n", "line 2, column 4: '5' stands outside the table's columns"),
        ('a,b,c\n1,"2,3\n4,5,6\n', "line 2, column 2: '\"2,3?4,5,6?' opens a quote"),
        (",a,b\n0,1,2\n", "line 1 has 2 column(s) ('a', 'b'), but input 'X' takes 3"),
        ("1 2 4\n", "separate them with commas, semicolons or tabs"),
        ("a,é,c\n1,2,3\n".encode("cp1252"), "line 1, column 2: '\ufffd' is not UTF-8; save the"),
        (CLEAN.encode("utf-16-le"), "line 1 has a zero byte"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(echo, text, message):
    assert message in run(echo("float[n,3] X"), text, status=1)
    assert not Path("out").exists()


def test_what_is_left_out_is_noted(echo):
    report = run(echo("float[n,3] X"), "Sales\n" + CLEAN + ",,\n")
    assert "line 1 is left out as a title: 'Sales'" in report
    assert "takes them in the file's order: 'a', 'b', 'c'" in report
    assert "1 empty row(s) at the end, from line 5 on" in report
    assert "left out" not in run(echo("float[n,3] X"), CLEAN + ",,\n", "--empty-rows=keep")
    assert_outputs([*MATRIX, [NAN] * 3])


@pytest.mark.parametrize("first", ["12%", "#DIV/0!", "?"])
def test_a_bad_first_value_is_not_taken_for_a_header(echo, first):
    report = run(echo("float[n] x"), first + "\n1\n2\n", status=1)
    assert "could be the header or a row" in report


def test_a_guess_at_the_first_line_is_noted(echo):
    assert "line 1 is taken as the header" in run(echo("float[n] x"), "oops\n1\n")
    assert "line 1 is taken as a row" in run(echo("float[n,3] X"), "400,410.5,450\n3,1,2\n")
    assert_outputs([[400, 410.5, 450], [3, 1, 2]])


@pytest.mark.parametrize("number", ["1.23457E+11", "1.2E+07", "1E+12"])
def test_an_integer_that_a_spreadsheet_has_rounded_is_refused(echo, number):
    assert "has rounded" in run(echo("int64[n] x"), f"x\n{number}\n", status=1)


def test_an_empty_cell_of_text_can_be_a_word(echo):
    model, text = echo("string[n,2] X"), "a,b\n,x\n"
    assert "--empty-text=nan" in run(model, text)
    assert_outputs([["", "x"]])
    run(model, text, "--empty-text=nan")
    assert_outputs([["nan", "x"]])


def test_a_matrix_takes_the_columns_that_are_chosen(echo):
    model, text = echo("float[n,3] X"), 'id,a,"b,c",d\nfirst,1,2,4\n'
    report = run(model, text, status=1)
    assert "4 column(s) ('id', 'a', 'b,c', 'd'), but input 'X' takes 3" in report
    run(model, text, "--drop-columns=id")
    assert_outputs([[1, 2, 4]])
    run(model, text, '--columns=d,"b,c",2')
    assert_outputs([[4, 2, 1]])
    run(model, "1,2,4,8\n", "--columns=X=1,2,4")
    assert_outputs([[1, 2, 8]])
    assert "--columns names 'e', but the columns are 'id'," in run(
        model, text, "--columns=a,d,e", status=1
    )


TABLE = 'string[n,1] city, float[n,1] fee____, int64[n,1] "_2nd_größe", bool[n] ok'
HEADER = "city,fee (€),2nd größe,ok\n"
COLUMNS = [["NA"], ['007, "x"\nand y']], [[1.5], [NAN]], [[3], [100000]], [True, False]
ROWS = 'NA,1.5,3,1\n"007, ""x""\nand y",,100000,0\n'


@pytest.mark.parametrize(
    "text, flags",
    [
        (HEADER + ROWS, []),
        ("city,fee____,_2nd_größe,ok\n" + ROWS, []),
        ("Customers,2024\n\n" + HEADER.upper().replace("ÖSS", "öß") + ROWS, []),
        (ROWS, ["--header=none"]),
        ("town,fee (€),2nd größe,ok\n" + ROWS, ["--columns", "city=town"]),
        (
            ";ok;2nd größe;note;fee (€);city\n"
            '0;TRUE;3,0;a, b;1,5;NA\n1;False;1E+05;;NA;"007, ""x""\nand y"\n',
            [],
        ),
        ('fee (€), city, 2nd größe, ok\n1.5, NA, 3, 1\n, "007, ""x""\nand y", 100000, 0\n', []),
    ],
)
def test_inputs_take_the_columns_of_their_names(echo, text, flags):
    run(echo(TABLE), text, *flags)
    assert_outputs(*COLUMNS)


@pytest.mark.parametrize(
    "text, message",
    [
        ("town,fee (€),ok\nx,1,1\n", "no column for input 'city', '_2nd_größe', only 'town',"),
        (ROWS, "--header=none"),
        ("fee [$]," + HEADER, "columns 1 and 3 could both be 'fee____'"),
        ("x,1,3,1\n" + HEADER + ROWS, "line 1: 'x' stands above the header"),
        (
            HEADER + "x,1,2.5,1\n",
            "'2.5' does not fit input '_2nd_größe', which is int64; write a w",
        ),
        (HEADER + "x,1,,1\n", "line 2, column '2nd größe': the empty cell does not fit"),
        (HEADER + "x,1,9223372036854775808,1\n", "to 9223372036854775807"),
        (HEADER + "x,1,1.23457E+11,1\n", "is an integer that a spreadsheet has rounded"),
        (HEADER + "x,1,1,2\n", "write a number from 0 to 1"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(echo, text, message):
    assert message in run(echo(TABLE), text, status=1)


def test_a_row_of_totals_is_noted(echo):
    report = run(echo("float[n,1] x"), "id,x\na,1\nb,2\nTotal,3\n")
    assert "line 4, which starts with 'Total', is taken as a row" in report


def test_text_keeps_its_spaces_unless_the_header_is_padded(echo):
    assert "' a ' and other text keep the spaces" in run(echo(TABLE), HEADER + " a ,1,1,1\n")
    assert_outputs([[" a "]])


def test_one_column_of_text(echo):
    model = echo("string[n] text")
    run(model, 'text\r\r\nHello, world; again\r\r\n""\r\r\n5" disk\r\r\n')
    assert_outputs(["Hello, world; again", "", '5" disk'])
    assert "line 3 has no values" in run(model, "text\na\n\nb\n", status=1)
    run(model, "text\na\n\nb\n", "--empty-rows=keep")
    assert_outputs(["a", "", "b"])
    assert "line 1 is taken as the header" in run(model, "review\ngood film\n")
    assert_outputs(["good film"])
    assert "could be the header or a row" in run(model, "good film\nbad film\n", status=1)
    assert "could be the header or a row" in run(model, "red\nblue\nred\n", status=1)


def test_a_matrix_of_text(echo):
    run(echo("string[n,2] X"), "Survey\ncolor,size\nred,007\n")
    assert_outputs([["red", "007"]])


def test_one_column_of_numbers(echo):
    run(echo("double[n,1] x"), 'price\n1,5\n""\n0,1\n')
    assert_outputs([[1.5], [NAN], [0.1]])


def test_inputs_may_come_from_several_files(echo):
    model = echo("float16[n,2,k] x, uint64[n] id, string[n,1] name")
    np.save("id.npy", np.array([9], np.uint64))
    run(model, "a,name,b,c,d\n1,Ann,2,4,1e-9\n", "--input", "id=id.npy")
    assert_outputs([[[1, 2], [4, 0]]], [9], [["Ann"]])
    Path("ids.tsv").write_text("other\tid\n1\t18446744073709551615\n")
    Path("names.CSV").write_text("name\nBo\n")
    run(model, "3,5\n", "--input", "ids.tsv", "--input", "names.CSV")
    assert_outputs([[[3], [5]]], [2**64 - 1], [["Bo"]])
    assert "no file gives input 'name'" in run(model, "3,5\n", "--input", "ids.tsv")


def test_an_optional_input_takes_its_column_if_there_is_one():
    model = build("float[n] x, float[1] w", "y = Add(x, w)", w=np.float32([10]))
    model = library(model, "--override", "w")
    run(model, "x\n1\n")
    assert_outputs([11])
    run(model, "x,w\n1,2\n")
    assert_outputs([3])


def test_a_fixed_number_of_rows_is_named(echo):
    assert "2 row(s), but input 'X' takes exactly 1" in run(echo("float[1,3] X"), CLEAN, status=1)


def test_wrong_usage(echo):
    assert "--header takes" in run(echo(TABLE), ROWS, "--header=0", status=2)
    assert "must start with INPUT=" in run(echo(TABLE), ROWS, "--columns=a", status=2)
    assert "need a CSV file" in tool("onnx-run", echo(TABLE), "--header=1", status=2)
    assert "this is a workbook" in tool("onnx-run", echo(TABLE), "--input=a.xlsx", status=1)
