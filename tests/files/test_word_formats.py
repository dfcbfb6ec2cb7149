"""Word files in formats that declare themselves, with glosses, and with rows to choose from."""

import contextlib
import datetime
import json
import random
import zipfile

import openpyxl
import pytest

import tokensieve as ts
from tokensieve._files.word_files import read_entries

PHRASES = ["delve", "a rich tapestry", "and yet, somehow"]
LEVELS = "word,level,week\nmoth,A1,1\nplum,A2,1\nplum,B1,2\nquay,B2,2.0\n"


@pytest.fixture
def saved(tmp_path):
    def save(name, content):
        """`content` is a text, the sheets of a workbook, or a value to write as JSON."""
        path = tmp_path / name
        if name.endswith(".xlsx"):
            book = openpyxl.Workbook(write_only=True)
            for title, rows in content.items():
                sheet = book.create_sheet(title)
                for row in rows:
                    sheet.append(row)
            book.save(path)
        else:
            text = content if isinstance(content, str) else json.dumps(content, indent=1)
            path.write_bytes(text.encode())
        return path

    return save


def banned(path, **options):
    return list(ts.Ban.from_file(path, **options).phrases)


def listed(path, **options):
    return " ".join(ts.Words.from_file(path, **options).entries)


@pytest.mark.parametrize("name", ["ban.json", "ban.txt"])
@pytest.mark.parametrize(
    "value",
    [
        PHRASES,
        [[phrase] for phrase in PHRASES],
        [[phrase, 0.5] for phrase in PHRASES],
        dict.fromkeys(PHRASES, 12),
        dict.fromkeys(PHRASES, True),
        dict(enumerate(PHRASES)),
        {"description": "Our style", "version": 2, "avoid": PHRASES},
        {"data": {"banned": dict.fromkeys(PHRASES, 1)}},
        [{"id": 1, "phrase": phrase, "senses": [{"text": "x"}]} for phrase in PHRASES],
        {phrase: {"weight": float("nan")} for phrase in PHRASES},
        [{"topic": "a", "phrases": PHRASES[:1]}, {"topic": "b", "phrases": PHRASES[1:]}],
    ],
)
def test_shapes_of_json(saved, name, value):
    assert banned(saved(name, value)) == PHRASES


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("ban.jsonl", '{{"phrase": "{}"}}\n\n{{"phrase": "{}"}}\r\n{{"phrase": "{}"}}'),
        ("ban.json", '```json\n// Ours\n["{}", "{}", "{}"]\n```'),
        ("ban.yaml", "---\nname: Ours\nbanned:\n  - {}  # dull\n  - '{}'\n  - {}\n"),
        ("ban.yml", "- phrase: {}\n  weight: 1\n- phrase: {}\n- phrase: {}\n"),
        ("ban.txt", "'{}', '{}', '{}'"),
        ("ban.txt", "“{}”，“{}”，“{}”"),
        ("ban.txt", "Avoid → Use instead\n{} → dig\n{} -> a mix, a blend\n{} => but"),
        ("ban.txt", "{}|3\n{}|2\n{}|1"),
        ("ban.txt", "#separator:Pipe\n#columns:Phrase|Why\n<i>{}</i>|a\n{}&nbsp;|b\n{}|c"),
    ],
)
def test_other_forms_of_ban_lists(saved, name, form):
    assert banned(saved(name, form.format(*PHRASES))) == PHRASES


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("赌场、彩票，赛马", "赌场 彩票 赛马"),
        ("赌场；彩票；赛马", "赌场 彩票 赛马"),
        ("Audi / Fiat / Ram", "Audi Fiat Ram"),
        ("Audi\nFiat\nRam\n- Iveco\n* Opel", "Audi Fiat Ram Iveco Opel"),
        ("Cars: Audi, Fiat\n- **Vans:** Iveco, Ram", "Audi Fiat Iveco Ram"),
        ("汽车：奥迪、宝马\n饮料：雪碧、芬达", "奥迪 宝马 雪碧 芬达"),
        ("tl;dr\n换言之，我们\ndelve", "tl;dr 换言之，我们 delve"),
        ("e\u2011mail\nde\u00adl\u2066ve\nＡｕｄｉ", "e-mail delve Ａｕｄｉ Audi"),
    ],
)
def test_separators_labels_and_characters_of_ban_lists(saved, text, phrases):
    assert banned(saved("ban.txt", text)) == phrases.split()


def test_characters_are_folded_in_every_format(saved):
    entries = ["x\u2010ray", "\u200bcafe\u0301", "Ｔシャツ"]
    for path in saved("a.json", entries), saved("a.xlsx", {"A": [[entry] for entry in entries]}):
        assert listed(path) == "x-ray café Ｔシャツ Tシャツ"


@pytest.mark.parametrize(
    "text",
    [
        "六级词汇\n\nM\nmoth [mɒθ] n.蛾，飞蛾\nplum[plʌm] n.李子 a.极好的\nquay n.码头",
        "moth   [mɒθ]   n. 蛾\nplum   [plʌm]  n. 李子,梅子\nquay   [ki:]   n. 码头",
        "moth\tn. 蛾\nplum\tn. 李子\nquay\tn. 码头",
        "moth 蛾\nplum 李子，梅子\nquay 码头",
        "moth n. B2\nplum1 (fruit) n. B1, adj. C2\nplum2 adj./adv., exclam. C2\nquay noun C1",
        "moth n W3\nplum n, adj S2, W1\nquay n W3",
        "moth\nplum 1\nplum 2\nquay\nmoth",
        "7 310.5 moth n\n2 99 plum a\n40 12 quay n",
        "   310 moth\n    99 plum\n     2 quay",
        "moth n., plum n., quay v., n.",
        "moth\nplum\nquay n. a dock, a wharf",
        "moth（が）\nplum（すもも）\nquay（はとば）",
    ],
)
def test_a_headword_ends_where_its_gloss_begins(saved, text):
    assert listed(saved("words.txt", text)) == "moth plum quay"


def test_what_only_looks_like_a_gloss_stays(saved):
    for entries in ["Roe v. Wade", "moth"], ["pop art", "house number"], ["mp3", "mp4", "B12"]:
        assert read_entries(saved("words.txt", "\n".join(entries))) == entries


def test_an_anki_deck_is_read_by_its_header(saved):
    path = saved(
        "deck.txt",
        "#separator:Semicolon\n#html:true\n#guid column:1\n#tags column:4\n"
        '"#x1";<b>polilla</b> [sound:a.mp3];"a night<br>insect; small";bugs small\n'
        'x2;"ciruela&nbsp;";a sweet fruit;food\n',
    )
    assert listed(path) == "polilla ciruela"
    assert listed(path, where={"tags": "bugs"}) == "polilla"


@pytest.mark.parametrize(
    ("where", "words"),
    [
        ({"level": ["A1", "A2"]}, "moth plum"),
        ({"Level ": "b2"}, "quay"),
        ({"week": [2]}, "plum quay"),
        ({"week": 1, 2: {"A2", "B2"}}, "plum"),
        ({}, "moth plum quay"),
    ],
)
def test_where_keeps_rows_in_every_format(saved, where, words):
    names, *rows = (line.split(",") for line in LEVELS.split())
    records = [dict(zip(names, row, strict=True)) for row in rows]
    book = {"A": [names, *([word, level, float(week)] for word, level, week in rows)]}
    for path in saved("a.csv", LEVELS), saved("a.json", records), saved("a.xlsx", book):
        assert listed(path, where=where) == words


def test_lists_side_by_side_are_columns(saved):
    path = saved("a.json", {"word": ["moth", "plum"], "level": ["A1", "B1"]})
    assert listed(path, column="word", where={"level": "B1"}) == "plum"


def test_bad_conditions_and_sheets(saved):
    path = saved("a.csv", LEVELS)
    for where in "level", {"level": [None]}, {1.5: "A1"}, {"level": b"A1"}:
        with pytest.raises(ts.ArgumentTypeError, match="where"):
            listed(path, where=where)
    with pytest.raises(ts.ArgumentTypeError, match="sheet"):
        listed(path, sheet=True)


def test_a_workbook_gives_its_one_list(saved):
    rows = [["Our words"], [], [None, "Word", "Rank"], [None, "moth", 1], [None, True, 2]]
    assert listed(saved("a.xlsx", {"Read me": [["By us"]], "List": rows, "Empty": []})) == (
        "moth true"
    )


def test_sheet_chooses(saved):
    path = saved("a.xlsx", {"Cars": [["brand"], ["Audi"]], "Vans": [["Iveco"], [911]]})
    with pytest.raises(ts.ConstraintError, match="sheet='Cars', sheet='Vans'"):
        banned(path)
    assert banned(path, sheet="cars") == ["Audi"]
    assert banned(path, sheet=2) == ["Iveco", "911"]
    assert banned(path, sheet="*") == ["Audi", "Iveco", "911"]


@pytest.mark.parametrize(
    ("name", "content", "column", "phrases"),
    [
        ("a.json", {"cars": ["Audi"], "vans": ["Iveco", "Ram"]}, "vans", "Iveco Ram"),
        ("a.json", {"cars": ["Audi"], "vans": ["Iveco", "Ram"]}, 2, "Audi Iveco Ram"),
        ("a.json", {"cars": {"Audi": 1}, "vans": {"Ram": 1}}, 2, "Audi Ram"),
        ("a.json", {"utilise": "use", "commence": ["start"]}, 1, "utilise commence"),
        ("a.json", [{"phrase": "delve"}, {"pattern": "x+"}], 1, "delve"),
        ("a.yml", "extends: existence\ntokens: [very, no]", "tokens", "very no"),
        ("a.txt", "delve\nrealm\nutilise -> use", 1, "delve realm utilise"),
        ("a.txt", "Utilise: use, employ\nCommence: start, begin", 1, "Utilise Commence"),
        ("a.txt", "delve 912\nrealm 45", 1, "delve realm"),
        ("a.txt", "delve (dull)\nrealm (vague)", 1, "delve realm"),
        ("a.txt", "Audi, alfa romeo", "*", "Audi alfa romeo"),
        ("a.txt", "Cars: Audi, Fiat\nIveco\nRam", "*", "Audi Fiat Iveco Ram"),
        ("a.txt", "奥迪，宝马", "*", "奥迪 宝马"),
    ],
)
def test_a_doubtful_ban_list_names_a_column_that_works(saved, name, content, column, phrases):
    path = saved(name, content)
    with pytest.raises(ts.ConstraintError) as caught:
        banned(path)
    assert f"column={column!r}" in caught.value.hint.replace('"', "'")
    assert " ".join(banned(path, column=column)) == phrases


def test_a_column_that_would_not_work_is_not_advised(saved):
    with pytest.raises(ts.ConstraintError) as caught:
        listed(saved("a.csv", "moth,<b>polilla</b>\nplum,<b>ciruela</b>"))
    assert caught.value.hint == "pass column=1 for 'moth'"


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.json", '[\n"delve",\n]', {}, "line 3: this is not valid JSON"),
        ("a.json", "delve\nrealm", {}, "line 1: this is not valid JSON"),
        ("a.txt", '["a", "b"\n"c"]', {}, "line 2: this is not valid JSON"),
        ("a.jsonl", '{"phrase": "a"}\n{"phrase": }', {}, "line 2: this is not valid JSON"),
        ("a.json", '{"ban": ["a"], "ban": ["b"]}', {}, "'ban' occurs twice"),
        ("a.json", [{"phrase": {"en": "delve"}}], {}, "not a phrase"),
        ("a.json", '["\\ud800"]', {}, r"U\+D800"),
        ("a.yml", "delve\nrealm", {}, "YAML holds one value"),
        ("a.yml", "- delve\n- [realm", {}, "line 2: this is not valid YAML"),
        ("a.yml", "- delve\n- #MeToo", {}, "line 2: YAML takes"),
        ("a.yml", "- delve\n- &co", {}, "line 2: YAML's anchors"),
        ("a.py", 'BANNED = [\n"delve",\n]', {}, "line 1: .*not a phrase"),
        ("a.txt", "<word>delve</word>", {}, "line 1: .*not a phrase"),
        ("a.txt", "Audi\nFiat\nRam\nOpel / Kia / Seat", {}, "line 4: .*one phrase or several"),
        ("a.xlsx", {"A": [["Audi"], ["Ram"], ['=A1&" TT"']]}, {}, "line 3: .*#UNCALCULATED!"),
        ("a.csv", "phrase,why,weight", {}, "no entries"),
        ("a.csv", "Phrase\n", {}, "no entries"),
        ("a.csv", LEVELS, {"where": {"grade": "A1"}}, "no column is named 'grade'"),
        ("a.csv", LEVELS, {"where": {"level": "C1"}}, "where keeps no rows.*'A1', 'A2'"),
        ("a.csv", LEVELS, {"sheet": 1}, "no sheets"),
        ("a.xlsx", {"Cars": [["Audi"]]}, {"sheet": "Vans"}, "no sheet 'Vans'.*'Cars'"),
        ("a.xlsx", {"A": [["Audi"], [datetime.date(2020, 7, 11)]]}, {}, "line 2: .*not a phrase"),
    ],
)
def test_faults_name_their_cause(saved, name, content, options, message):
    with pytest.raises(ts.ConstraintError, match=message):
        banned(saved(name, content), **options)


@pytest.mark.parametrize(
    ("name", "opening"), [("a.json", '{"a":'), ("a.yml", "- "), ("a.txt", "[")]
)
def test_depth_is_limited(saved, name, opening):
    with pytest.raises(ts.ConstraintError, match="deeper than the limit of 64") as caught:
        banned(saved(name, opening * 100_000 + '"a"]'))
    assert caught.value.kind == "limit"


def test_a_workbook_that_unpacks_too_far_is_refused(saved):
    path = saved("a.xlsx", {"A": [["Audi"]]})
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * 2**23)
    with pytest.raises(ts.ConstraintError, match="100 times its size") as caught:
        banned(path)
    assert caught.value.kind == "limit"


def test_gaps_count_toward_the_size_of_a_table(saved):
    path = saved("a.xlsx", {"A": [*[["Audi"]] * 400, [*[None] * 16_000, "Fiat"]]})
    with pytest.raises(ts.ConstraintError, match="5,000,000 cells"):
        banned(path)


def test_a_damaged_workbook_is_our_error(saved):
    path = saved("a.xlsx", {"A": [["Audi"]]})
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ts.ConstraintError, match="workbook can't be read"):
        banned(path)


def test_any_data_gives_clean_entries_or_our_error(saved):
    generator = random.Random(0)
    atoms = ["word", "moth", "", " ", "0", "A1", "name", "Week 1", 1, 2.5, None, True]

    def value(depth):
        size, kind = generator.randint(0, 3), generator.randint(0, 2) if depth else 0
        if kind == 1:
            return [value(depth - 1) for _ in range(size)]
        if kind == 2:
            return {str(generator.choice(atoms)): value(depth - 1) for _ in range(size)}
        return generator.choice(atoms)

    for _ in range(3000):
        path = saved(generator.choice(["a.json", "a.jsonl", "a.yml"]), json.dumps(value(3)))
        options = {
            "column": generator.choice([None, None, None, 1, 2, "word", "*"]),
            "where": generator.choice([None, None, None, {"word": "moth"}, {1: "A1"}]),
        }
        with contextlib.suppress(ts.ConstraintError):
            entries = read_entries(path, phrases=generator.random() < 0.5, **options)
            assert entries
            assert all(entry and entry == entry.strip() for entry in entries)
