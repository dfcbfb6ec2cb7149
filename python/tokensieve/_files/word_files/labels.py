"""The words by which people head columns and sections."""

import re
import unicodedata

_WORD_LABEL = re.compile(
    r"((target|sight|spelling|key|base|root|english|new|banned|blocked|vocab(ulary)?) ?)?"
    r"((head ?)?word( ?list| ?form)?|lemma|term|phrase|vocab(ulary)?|brand( name)?)s?"
    r"|entry|entries|wort|wörter|vokabel|mots?|palabras?|parola|palavra|woord|слово|单词|単語"
)
# These name the word column only where nothing above does.
_VAGUE_WORD_LABEL = re.compile(r"english|name|text|token|item|expression|spelling|competitor|avoid")
# A closed set, since "Acme Company" and "Circuit City" are entries.
_QUALIFIER = (
    r"((first|last|full|given|family|display|company|competitor|rival|product|brand|business|parent"
    r"|customer|client|employee|student|contact|job|home|banned|blocked) ?)?"
)
# What a ban list is a list of.
_NAME_LABEL = re.compile(
    rf"{_QUALIFIER}(names?|compan(y|ies)|competitors?|rivals?|products?|organi[sz]ations?|vendors?"
    r"|suppliers?|manufacturers?|customers?|clients?|employees?|trademarks?|keywords?)"
    r"|business(es)?|firma|marke|empresa|marca|entreprise|marque|nombre|nom|nome"
)
# These often head a column, and are everyday words as well.
_EVERYDAY_LABEL = re.compile(
    rf"{_QUALIFIER}(country|city|state|region|location|address|sector|industry|department|team"
    r"|title|role|owner|status|priority|email|e mail|phone|website|url|domain|code|type|language"
    r"|price|revenue|size|age|gender|year|ticker|headquarters|hq|contact|segment|division)"
    r"|market|land|stadt|branche|país|ciudad|pays|ville|secteur"
)
_OTHER_LABEL = re.compile(
    r"#|n|no|nr|num(ber)?|id|index|order|.*\brank|.*freq.*|count|total|score|dispersion"
    r"|pos|parts? of speech|(word )?(class|type)|tags?|category|topic|theme|group"
    r"|(cefr )?level|cefr|grade|band|unit|week|lesson|chapter|page|difficulty|length|syllables"
    r"|definitions?|meanings?|translations?|description|examples?( sentences?)?|sentences?"
    r"|pronunciation|ipa|pinyin|reading|synonyms?|notes?|comments?|remarks|reason"
    r"|replacement|use instead|severity|weight|source|date|guid|deck|notetype"
)
_SECTION = (
    r"(?:week|unit|lesson|grade|year|level|list|set|chapter|term|group|day|module|part|section"
    r"|stage|phase|topic|unidad|lección|tema|unité|leçon|lektion|kapitel)"
)
NUMBERED_TITLE = re.compile(rf"\b{_SECTION} ?#?\d{{1,2}}[a-f]?\b", re.IGNORECASE)
_TITLE = re.compile(
    r".*\b(word ?list|vocab(ulary)?|spelling (list|words|test)|sight words)\b.*"
    r"|(?!(in )?other words)\w.* words|words (for|to|of) .*",
    re.IGNORECASE,
)
_SECTION_HEADING = re.compile(
    rf"(?i:{_SECTION} (one|two|three|four|five|six|seven|eight|nine|ten|[ivx]+|[a-z]))"
    r"|Topic|Theme|Title"
)
_BAN_TITLE = re.compile(
    r"(banned|blocked|forbidden) (words|phrases|terms|brands)|(ban|block) ?list"
    r"|(words|phrases|terms|brands) to (avoid|ban|block)"
)


def fold(cell: str) -> str:
    # Nothing that we recognise is long, and the cut keeps every pattern quick.
    return unicodedata.normalize("NFKC", cell[:100]).casefold()


def label(cell: str) -> str:
    """Return a name as it is compared: in any case, width and punctuation."""
    return " ".join(re.sub(r"[-_.:*]", " ", fold(cell)).split())


def _bare(cell: str) -> str:
    """A header may say more in brackets: `Word (English)`."""
    return label(cell.partition(" (")[0] if cell[:1].isupper() else cell)


def is_word_label(cell: str) -> bool:
    return bool(_WORD_LABEL.fullmatch(_bare(cell)))


def is_vague_word_label(cell: str) -> bool:
    return bool(_VAGUE_WORD_LABEL.fullmatch(_bare(cell)))


def is_name_label(cell: str) -> bool:
    return bool(_NAME_LABEL.fullmatch(_bare(cell)))


def is_everyday_label(cell: str) -> bool:
    return bool(_EVERYDAY_LABEL.fullmatch(_bare(cell)))


def is_label(cell: str) -> bool:
    """Whether it is a usual header of a word table."""
    is_other = bool(_OTHER_LABEL.fullmatch(_bare(cell)))
    return is_other or is_word_label(cell) or is_vague_word_label(cell)


def is_field(cell: str) -> bool:
    """Whether it is a usual header of any table."""
    return is_label(cell) or is_name_label(cell) or is_everyday_label(cell)


def is_title(text: str) -> bool:
    """Whether it reads as `Week 3` or `Our spelling words` does."""
    if " " not in text or len(text) > 200:
        return False
    return bool(NUMBERED_TITLE.search(text) or (text[0].isupper() and _TITLE.fullmatch(text)))


def is_heading(text: str) -> bool:
    """Whether it names a section, given that a colon follows."""
    return is_title(text) or bool(_SECTION_HEADING.fullmatch(text))


def is_ban_title(text: str) -> bool:
    return bool(_BAN_TITLE.fullmatch(label(text))) or (text[-2:] == "s:" and is_name_label(text))
