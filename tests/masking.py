"""Small helpers for looking at masks."""

import numpy as np

import tokensieve as ts

END = 256


def byte_vocabulary(*more, special=None):
    """Ids 0 to 255 are the bytes, 256 ends the text, and `more` follow."""
    return ts.Vocabulary([bytes([b]) for b in range(256)] + [None, *more], [END], special)


def allowed(matcher, vocab):
    row = np.full((vocab.size + 31) // 32, -1, dtype=np.int32)
    matcher.fill_bitmask(row)
    return np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little")).tolist()


def advancing(matcher, vocab):
    return [token for token in range(vocab.size) if matcher.validate([token])]


def after(constraint, vocab, tokens, max_tokens=None):
    matcher = ts.Matcher(constraint, vocab, max_tokens)
    for token in tokens:
        assert matcher.advance(token)
    return matcher


def masks_allow(constraint, vocab, tokens):
    matcher = ts.Matcher(constraint, vocab)
    row = np.zeros((vocab.size + 31) // 32, dtype=np.int32)
    for token in tokens:
        matcher.fill_bitmask(row)
        is_set = bool(int(row[token // 32]) >> token % 32 & 1)
        assert matcher.advance(token) == is_set
        if not is_set:
            return False
    return True


def encode(tokenizer, text):
    return tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True)


def random_walk(matcher, vocab, rng, steps=10**9):
    """Take random allowed tokens, and return those before the end token."""
    taken = []
    while len(taken) < steps:
        token = rng.choice(allowed(matcher, vocab))
        assert matcher.advance(token)
        if matcher.is_finished:
            break
        taken.append(token)
    return taken


JSON = r"""
root   ::= value
value  ::= object | array | string | number | "true" | "false" | "null"
object ::= "{" ws (member ("," ws member)*)? "}"
member ::= string ws ":" ws value ws
array  ::= "[" ws (value ws ("," ws value ws)*)? "]"
string ::= "\"" ([^"\\\x00-\x1F] | "\\" (["\\/bfnrt] | "u" [0-9a-fA-F]{4}))* "\""
number ::= "-"? ("0" | [1-9] [0-9]*) ("." [0-9]+)? ([eE] [-+]? [0-9]+)?
ws     ::= [ \t\n\r]*
"""
