"""Word lists and ban lists, as people and spreadsheets save them."""

import contextlib
import csv
import io
import random

import pytest

from tokensieve._errors import ArgumentError, ArgumentTypeError, ConstraintError
from tokensieve._files.word_files import read_entries

WORDS = ["apple", "ice cream", "café", "don't"]


@pytest.fixture
def read(tmp_path):
    def save_and_read(text, name="list.txt", **options):
        (tmp_path / name).write_bytes(text.encode())
        return read_entries(tmp_path / name, **options)

    return save_and_read


# Each has a place for the four words.
LISTS = [
    "{}\n{}\n{}\n{}",
    "{}\r\n{}\r{}\n{}\r\n\r\n  \r\n",
    "\ufeff  {}\t\n\t{}\n\u200b{}\u00a0\n{}\n",
    "{}, {}, {}, {}",
    "{}, {}, {}, and {}.",
    "{}; {}; {}\n{}",
    "{},\n{},\n{},\n{}\n",
    "{},,\n{},,\n{},,\n{},,\n,,\n",
    "{}\t{}\t{}\t{}\n",
    "{}，{}、{}，{}\n",
    '"{}", "{}" ,"{}"\n"{}"',
    '[\n  "{}",\n  "{}", "{}", "{}"\n]',
    '# Food, and more\n{}\n#more\n{}\n  # "indented\n{}\n{}\n',
    "1. {}\n2) {}\n3.{}\n4.\t{}\n",
    "1 {}\n2 {}\n3 {}\n4 {}\n",
    "- {}\n* {}\n•\t{}\n- [ ] **{}**\n",
    "```text\n{}\n{}\n{}\n{}\n```\n",
    "Week 3 spelling words\n=====\n\n{}\n{}\n\nWeek 4\n{}\n{}\n",
    "Things I like\n\n{}\n{}\n{}\n{}\n",
    "Name: ______ Date: ____\n1. {}, 2. {}, 3. {}, 4. {}",
    "1. {}\t2. {}\n3. {}\t4. {}",
    "{} (red, round), {} (food)\n{}(n)\n{}",
    "Food:\n{}\n{}\nOthers:\n{}\n{}\n",
    "Food: {}, {}\nWeek 2: {}, {}\n",
    "{} (n)\n{} (noun)\n{} n.\n{} v., aux. A1\n",
    "{} - a fruit, often red\n{} - a cold sweet food\n{} - a place to eat\n{} - do not\n",
    "{}: a round fruit\n{}: a cold sweet food\n{}: a place to eat\n{}: do not\n",
    "{} /ˈæp.əl/\n{} /ˌaɪs ˈkriːm/ (n)\n{} [ˈkæfeɪ]\n{}/doʊnt/ v.\n",
    "{} /ˈæpəl/ a round fruit\n{} /aɪs/ a cold food\n{} /kæfeɪ/ a tea shop\n{} /doʊnt/ do not\n",
    "{}*\n*{}\n{}† (n)\n{}!\n",
    "{}*\n{}\n{}**\n{}\n\n* tricky words\n",
    "Unit 1: Food\n{}\n{}\nUnit 2: Out and about\n{}\n{}\n",
    "Unit One: Food\nLesson 1: Sweet things\n{}, {}, {}\nTopic: Others\n{}\n",
    "Week 1: {}\nWeek 2: {}, {}\nWeek 3: {}\n",
    "{} 2313\n{} 1315\n{} 129\n{} 12\n",
]
TABLES = [
    "word,pos\n{},noun\n{},noun\n{},noun\n{},verb\n",
    "Rank;Word;Frequency\n1;{};1.234,5\n2;{};12,5\n3;{};n/a\n4;{};1\n;;\n",
    "#\tHeadword\tCEFR\n1\t{}\tA1\n2\t{}\tA1\n3\t{}\tA2\n4\t{}\tA1\n",
    ",word\n0,{}\n1,{}\n2,{}\n3,{}\n",
    "sep=;\nword;meaning\n{};a fruit, red\n{};cold, sweet\n{};place\n{};no\n",
    'word,definition\n{},"a fruit\n# red, or ""green"""\n{},cold\n{},place\n{},no\n',
    "Class 4 report,,\nExported,today,\n,,\nrank,word,pos\n1,{},n\n2,{},n\n3,{},n\n4,{},v\n",
    "English,Translation\n{},manzana\n{},helado\n{},bar\n{},no\n",
    "Rang,Begriff\n1,{}\n2,{}\n3,{}\n4,{}\n",
    "Term,Word,Week\n1,{},1\n1,{},2\n2,{},1\n2,{},2\n",
    "1,{},noun\n2,{},noun\n3,{},noun\n4,{},verb\n",
    "{},n/a\n{},12\n{},7\n{},3\n",
    "{}\tn.\n{}\tn.\n{}\tn., adj.\n{}\tv.\n",
    "Unit 3 vocabulary\n{},noun\n{},noun\n{},noun\n{},verb\n",
    "{},a round fruit\n{},a cold sweet food\n{},a place to eat\n{},do not\n",
    "| Word | Level |\n|---|---|\n| {} | 1 |\n| {} | 1 |\n| {} | 2 |\n| {} | 2 |\n",
    "Class report,\n,\n{},12\n{},7\n{},5\n{},1\n",
    "word,count\n{},12\n{},7\n{},5\n{},1\nTotal,25\n",
    "#DIV/0!,{}\n2,{}\n3,{}\n4,{}\n",
    "Week 1,Week 2\n{},{}\n{},{}\n",
    "{},/ˈæpəl/\n{},/aɪs kriːm/\n{},/ˈkæfeɪ/\n{},/doʊnt/\n",
    'word,pos\n"Unit 1: Food",\n{},n\n{},n\nUnit 2 - Others,\n{},n\n{},v\n',
    "Name,City,Department\n{},Oslo,Sales\n{},Rome,Law\n{},Bern,Art\n{},Lima,Tax\n",
    "Nouns,Verbs\n{},\n{},\n{},{}\n",
]


@pytest.mark.parametrize("name", ["list.txt", "list.CSV"])
@pytest.mark.parametrize("form", LISTS + TABLES)
def test_every_form_gives_the_same_words(read, form, name):
    assert read(form.format(*WORDS), name) == WORDS


@pytest.mark.parametrize(
    ("text", "entries"),
    [
        ("word\napple\nbanana", "word apple banana"),
        ("Word\n\napple", "Word apple"),
        ("word", "word"),
        ("word, number, level", "word number level"),
        ("word, number, sound, place, year\nlive, me", "word number sound place year live me"),
        ("the, of, and\nword, number, type\nit, is, to", "the of and word number type it is to"),
        ("cat,dog,hen\nred,tan,blue\n", "cat dog hen red tan blue"),
        ("noun\nverb\na\nI", "noun verb a I"),
        ("1,word,noun\n2,work,verb\n", "word work"),
        ("1,the,det\n2,word,noun\n3,work,verb\n", "the word work"),
        ("Mr., Mrs., p.m., etc.", "Mr. Mrs. p.m. etc."),
        ("cafe\u0301\ncafé\ncafé", "café"),
        ('rank,word\n1,"a, an"\n2,grey/gray', "a an grey gray"),
        ("word,count\ncat,12\ndog,7\ntotal,5", "cat dog total"),
        ("1,cat\n2,dog\n3,total", "cat dog total"),
        ("bonito/a\nrojo(a)\nprofesor/-a", "bonito bonita rojo roja profesor profesora"),
        ("petit(e)\nheureux/se\nacteur(trice)", "petit petite heureux heureuse acteur actrice"),
        ("colo(u)r(s)\n(un)do", "color colors colour colours do undo"),
        ("a(n)\ncity(ies)\nchild(ren)", "a an city cities child children"),
        ("(to) run\nbank(river)\ncan¹", "run bank can"),
        ("go/went/gone\nhe / she / it\non/in\nthe/a", "go went gone he she it on in the a"),
        ("s/he\nfor/as\nme/I", "she he for as me I"),
        ("cat /kæt/ (n) a small pet\ndog /dɒg/ (n) a big pet", "cat dog"),
        ("km/h\nkm²\n24/7\n¿qué?", "km/h km² 24/7 ¿qué?"),
        ("name, age, city\ncat, dog\nred", "name age city cat dog red"),
        ("don’t\ndon't", "don't"),
        ("cat  # a pet\nwell-known", "cat well-known"),
        ("яблоко\nسیب\nमैं", "яблоко سیب मैं"),
    ],
)
def test_entries_are_neither_lost_nor_invented(read, text, entries):
    assert read(text) == entries.split()


@pytest.mark.parametrize(
    "entries",
    [["ice cream", "", "cat", "dog"], ["New York", "", "Paris", "Rome"], ["cat", "a few words"]],
)
def test_an_entry_with_spaces_is_not_taken_for_a_title(read, entries):
    assert read("\n".join(entries)) == [entry for entry in entries if entry]


def test_a_single_spreadsheet_column_may_have_a_header(read):
    assert read("Word\napple\nbanana", "list.csv") == ["apple", "banana"]
    assert read("Our rivals\n\nBrand\nPepsi", "list.csv", phrases=True) == ["Pepsi"]
    assert read('Class report\n""\nword\napple\npear', "list.csv") == ["apple", "pear"]
    assert read("word\nwork\nworld", "list.csv") == ["word", "work", "world"]
    assert read("word\napple", "list.csv", column="*") == ["word", "apple"]
    assert read("word\napple", column="word") == ["apple"]


@pytest.mark.parametrize(
    ("column", "entries"),
    [
        ("spanish ", ["gato", "perro"]),
        (3, ["gato", "perro"]),
        ("3", ["gato", "perro"]),
        ("English", ["cat", "dog"]),
    ],
)
def test_column_chooses(read, column, entries):
    assert read("Pets\nrank,English,Spanish\n1,cat,gato\n2,dog,perro", column=column) == entries


def test_column_settles_a_table_with_no_header(read):
    assert read("cat,gato\ndog,perro", column=1) == ["cat", "dog"]
    assert read("cat,gato\ndog,perro", column="*") == ["cat", "gato", "dog", "perro"]
    assert read("word,sound,place\ncat,dog,hen", column="word") == ["cat"]


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("\ncat,gato\ndog,perro", {}, "line 2: .*column=1 for 'cat', column=2 for 'gato'"),
        ("cat - gato\ndog - perro", {}, "line 1: .*column=1"),
        ("1,cat,gato\n2,dog,perro", {}, "line 1: .*column=2 for 'cat', column=3"),
        ("cat,pet,gato\ndog,pet,perro\nrat,pet,rata", {}, "line 1: .*column=1"),
        ("word,sound,place\ncat,dog,hen", {}, "line 1: .*header"),
        ("lemma,word,count\nbe,is,3", {}, "line 1: several columns"),
        ("rank,pos\n1,noun\n2,verb", {}, "line 1: no column seems"),
        ("name,age,city\ncat,dog,hen", {}, "line 1: .*header.*column='name'"),
        ("gato\nalemán/ana", {}, "line 2: .*in full"),
        ("cat\ndog\nhen (a bird", {}, "line 3: .*not a word"),
        ("Unit 1: animals\ncat\ndog", {}, "line 1: .*topic or entries"),
        ("cat dog hen pig cow", {}, "line 1: .*commas"),
        ("note,word\nred, round,apple", {}, "line 2: .*more cells"),
        ('cat\n"dog\nhen', {}, "line 2: .*never closed"),
        ("cat\n\x1b[1mdog", {}, r"line 2: '\\x1b\[1mdog' holds U\+001B"),
        ("cat\ncaf\ufffd", {}, r"line 2: .*U\+FFFD"),
        ("cat\n<b>dog</b>", {}, "line 2: .*not a word"),
        ("rank,word\n1,#NAME?", {}, "line 2: .*not a word"),
        ("rank,word\n1,cat", {"column": "lemma"}, "line 1: .*'rank', 'word'"),
        ("rank,word\n1,cat", {"column": 0}, "from 1 to 2"),
        ("rank,word\n1,cat", {"column": 3}, "from 1 to 2"),
        ("rank,word\n1,cat", {"column": 1}, "only numbers"),
        ("", {}, "no entries"),
        ("# nothing\n\n", {"phrases": True}, "no entries"),
        ("sep=,\nrank,word,pos\n", {}, "no entries"),
        ("sep=,\nCompetitor,Country,Sector", {"phrases": True}, "no entries"),
        ("Pepsi\n#MeToo", {"phrases": True}, "line 2: .*comment or a phrase"),
        ("in short, the\nPepsi", {"phrases": True}, "line 1: .*one phrase or several"),
        ("Pepsi, Nike, Inc.", {"phrases": True}, "line 1: .*one phrase or several"),
        ("Fanta\nPepsi, Coke\nSprite", {"phrases": True}, "line 2: .*one phrase or several"),
    ],
)
def test_doubts_and_faults_name_the_line_and_the_fix(read, text, options, message):
    with pytest.raises(ConstraintError, match=rf"list\.txt.*{message}"):
        read(text, **options)


PHRASES = [
    *("c++", "C#", "7-Eleven", "AT&T", "3M", "7 Up", "Chanel #5", "Yahoo!", "1. FC Köln", "AC/DC"),
    *("As an AI, I cannot", "In conclusion,", "Nike, Inc.", "Well, actually", "Note:", "word"),
    *('12" pizza', "<|end|>", "a|b", "总之", "—", "...", ",", ";", '"', "*", "-", "|", "```", ":)"),
]


@pytest.mark.parametrize("seed", range(30))
def test_a_ban_list_keeps_each_line_whole(read, seed):
    phrases = random.Random(seed).sample(PHRASES, 3 + seed % 27)
    assert read("# Banned\n" + "\r\n".join(phrases), phrases=True) == phrases


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_ban_table_keeps_each_cell_whole(read, delimiter):
    table = io.StringIO()
    rows = [("id", "Phrase", "reason"), *((i, p, "dull") for i, p in enumerate(PHRASES))]
    csv.writer(table, delimiter=delimiter).writerows(rows)
    assert read(table.getvalue(), "ban.csv", phrases=True) == PHRASES


@pytest.mark.parametrize(
    "form",
    [
        "{}, {}, {}, {}",
        "{},{}\n{},{}",
        "{}; {}; {}; {};",
        "{},\n{},\n{},\n{}",
        "1. {}\n2. {}\n3. {}\n4. {}",
        "Banned phrases:\n- {}\n- {}\n- {}\n- {}",
        '{}  # a rival\n"{}"\n#\n# Languages\n{}\n{}',
        "```\n{}\n{}\n{}\n{}\n```",
        "Competitor,Country,Sector\n{},US,drinks\n{},US,banks\n{},US,code\n{},Japan,shops",
        "Country,Company name,Sector\nUS,{},drinks\nUS,{},banks\nUS,{},code\nJapan,{},shops",
        "Competitor,Country,Sector,Why\n{},US,a,b\n{},US,c,d\n{},US,e,f\n{},Japan,g,h",
        "- **{}**\n- **{}**\n- {}\n- {}",
        "Competitors:\n{}\n{}\n{}\n{}",
        "brand,country\n{},US\n{},US\n{},US\n{},JP",
    ],
)
def test_forms_of_ban_lists(read, form):
    phrases = ["Pepsi", "Bank of America", "C#", "7-Eleven"]
    assert read(form.format(*phrases), phrases=True) == phrases


@pytest.mark.parametrize(
    "header", ["name", "Company", "COMPETITORS", "Company name", "Rivals of ours\n\nName"]
)
def test_a_single_column_of_names_has_a_header(read, header):
    assert read(f"{header}\nPepsi\nNestle", "ban.csv", phrases=True) == ["Pepsi", "Nestle"]


@pytest.mark.parametrize(
    ("text", "column"),
    [
        ("Country\nPepsi\nNestle", "Country"),
        ("Who,Where,What\nPepsi,US,drinks\nNestle,Switzerland,food", "Who"),
        ("Drink,Company,Country\nPepsi,PepsiCo,US\nNestle,Nestle SA,Switzerland", "Drink"),
        ("Name,Company,City\nAnn,Pepsi,Oslo\nBo,Nestle,Bern", 2),
        ("Pepsi,US,drinks\nNestle,Switzerland,food", 1),
    ],
)
def test_a_doubtful_ban_table_asks_for_a_column_that_works(read, text, column):
    with pytest.raises(ConstraintError, match=f"line 1: .*column={column!r}"):
        read(text, "ban.csv", phrases=True)
    assert read(text, "ban.csv", phrases=True, column=column) == ["Pepsi", "Nestle"]


@pytest.mark.parametrize("phrases", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "Pepsi,Coke,Fanta\nNike,Adidas,Puma",
        "cat,dog,hen\nred,tan,blue",
        "Pepsi,Coke,Fanta\ndelve,tapestry,realm",
        "city\ntown\nvillage",
        "Pepsi\nCompany\nNestle",
    ],
)
def test_a_spreadsheet_of_entries_keeps_every_cell(read, text, phrases):
    assert read(text, "list.csv", phrases=phrases) == text.replace(",", " ").split()


def test_a_name_that_ends_in_a_label_is_no_header(read):
    assert read("Acme Company\nPepsi", "ban.csv", phrases=True) == ["Acme Company", "Pepsi"]


def test_quotes_settle_a_doubtful_phrase(read):
    assert read('"#MeToo"\n"red, white"\n"##"', phrases=True) == ["#MeToo", "red, white", "##"]


def test_a_word_processors_quotes_are_not_part_of_a_phrase(read):
    assert read("“rich tapestry”\n“\n”", phrases=True) == ["rich tapestry", "“", "”"]


def test_utf16_from_a_spreadsheet(tmp_path):
    (tmp_path / "list.txt").write_text("word\tcount\ncafé\t2\n", "utf-16")
    assert read_entries(tmp_path / "list.txt") == ["café"]


def test_bad_columns(read):
    for column in (1.0, True, ["word"]):
        with pytest.raises(ArgumentTypeError, match="column"):
            read("cat", column=column)
    with pytest.raises(ArgumentError, match="column"):
        read("cat", column="")


def test_any_text_gives_clean_entries_or_our_error(read):
    pieces = [*',,;\t\n\n\n"#|:-.()[] ', "word", "cat", "noun", "1", "sep=", "```", "Week 1", "\r"]
    generator = random.Random(0)
    for _ in range(3000):
        text = "".join(generator.choices(pieces, k=generator.randint(1, 20)))
        name = generator.choice(["list.txt", "list.csv"])
        column = generator.choice([None, None, None, 1, 2, "word", "*"])
        with contextlib.suppress(ConstraintError):
            entries = read(text, name, column=column, phrases=generator.random() < 0.5)
            assert entries
            assert all(entry and entry == entry.strip() for entry in entries)
