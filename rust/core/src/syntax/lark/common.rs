//! The terminals that `%import common` offers, as patterns.

/// A pattern that several terminals hold.
macro_rules! shared {
    (float) => {
        r"(?:[0-9]+\.[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?|[0-9]+[eE][-+]?[0-9]+"
    };
    (number) => {
        r"(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
    };
}

pub(super) const TERMINALS: [(&str, &str); 25] = [
    ("CNAME", "[A-Za-z_][A-Za-z0-9_]*"),
    ("CPP_COMMENT", "//.*"),
    ("CR", r"\r"),
    ("C_COMMENT", r"/\*(?:[^*]|\*+[^*/])*\*+/"),
    ("DECIMAL", r"[0-9]+\.[0-9]*|\.[0-9]+"),
    ("DIGIT", "[0-9]"),
    ("ESCAPED_STRING", r#""(?:[^"\\]|\\(?s:.))*""#),
    ("FLOAT", shared!(float)),
    ("HEXDIGIT", "[0-9A-Fa-f]"),
    ("INT", "[0-9]+"),
    ("LCASE_LETTER", "[a-z]"),
    ("LETTER", "[A-Za-z]"),
    ("LF", r"\n"),
    ("NEWLINE", r"(?:\r?\n)+"),
    ("NUMBER", shared!(number)),
    ("SH_COMMENT", "#.*"),
    ("SIGNED_FLOAT", concat!("[-+]?(?:", shared!(float), ")")),
    ("SIGNED_INT", "[-+]?[0-9]+"),
    ("SIGNED_NUMBER", concat!("[-+]?", shared!(number))),
    ("SQL_COMMENT", "--.*"),
    ("UCASE_LETTER", "[A-Z]"),
    ("WORD", "[A-Za-z]+"),
    ("WS", r"[\t\n\f\r ]+"),
    ("WS_INLINE", r"[\t ]+"),
    ("_EXP", "[eE][-+]?[0-9]+"),
];
