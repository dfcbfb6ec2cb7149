"""How tokenizers of each family turn tokens into text."""

import copy
import gc
import pickle
import random
import weakref

import pytest
import tiktoken
from tokenizers import AddedToken, Tokenizer, decoders, models, normalizers
from transformers import PreTrainedTokenizerFast

import tokensieve as ts
from tests.masking import END, JSON, advancing, after, allowed, byte_vocabulary, encode, random_walk

ANYTHING = ts.Ban([])


def sentencepiece_backend():
    """Built like Llama 2's and Mistral's: byte fallback, and one leading space dropped."""
    pieces = ["<unk>", "<s>", "</s>", *(f"<0x{byte:02X}>" for byte in range(256))]
    pieces += ["▁", "▁▁", "▁yes", "yes", "A", "é"]
    vocab = {piece: token for token, piece in enumerate(pieces)}
    backend = Tokenizer(models.BPE(vocab, [], unk_token="<unk>", byte_fallback=True))
    backend.normalizer = normalizers.Sequence(
        [normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]
    )
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    backend.decoder = decoders.Sequence([*steps, decoders.Strip(" ", 1, 0)])
    backend.add_special_tokens(["<s>", "</s>"])
    return backend


@pytest.fixture
def sentencepiece():
    return PreTrainedTokenizerFast(tokenizer_object=sentencepiece_backend(), eos_token="</s>")


def assert_table_equals_decode(tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(tokenizer)
    texts = [token for token in range(vocab.size) if vocab.token_bytes(token) is not None]
    lead = next(token for token in texts if vocab.token_bytes(token) == b"A")
    decode = tokenizer.backend_tokenizer.decode_batch
    alone, following = decode([[t] for t in texts]), decode([[lead, t] for t in texts])
    for token, first, later in zip(texts, alone, following, strict=True):
        assert vocab.token_bytes(token, first=True).decode(errors="replace") == first
        if "\ufffd\ufffd" not in later:  # one broken byte spoils a whole run of fallback bytes
            assert "A" + vocab.token_bytes(token).decode(errors="replace") == later


@pytest.mark.parametrize(
    "name", ["smol_tokenizer", "gpt2_tokenizer", "t5_tokenizer", "sentencepiece"]
)
def test_every_id_has_the_bytes_that_decode_gives(name, request):
    tokenizer = copy.deepcopy(request.getfixturevalue(name))
    tokenizer.add_tokens(["café", "two words", "a▁b", AddedToken("Plain", normalized=False)])
    assert_table_equals_decode(tokenizer)


@pytest.mark.parametrize("name", ["t5_tokenizer", "sentencepiece"])
def test_the_first_space_is_dropped_as_the_decoder_drops_it(name, request):
    tokenizer = request.getfixturevalue(name)
    vocab = ts.Vocabulary.from_tokenizer(tokenizer)
    space, yes = tokenizer.convert_tokens_to_ids(["▁", "▁yes"])
    assert yes in allowed(ts.Matcher(ts.Choice(["yes"]), vocab), vocab)
    assert yes not in allowed(after(ts.Choice(["yes"]), vocab, [space]), vocab)
    assert yes not in allowed(ts.Matcher(ts.Choice([" yes"]), vocab), vocab)
    assert after(ts.Choice([" yes"]), vocab, [space, yes], max_tokens=2).is_accepting


def test_byte_level_tokens_keep_their_space(gpt2_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(gpt2_tokenizer)
    assert not ts.Matcher(ts.Choice(["yes"]), vocab).validate(encode(gpt2_tokenizer, " yes"))


def test_byte_fallback(sentencepiece):
    vocab, ids = ts.Vocabulary.from_tokenizer(sentencepiece), sentencepiece.convert_tokens_to_ids
    assert allowed(ts.Matcher(ts.Choice(["A"]), vocab), vocab) == ids(
        ["<0x20>", "<0x41>", "▁", "A"]
    )
    assert after(ts.Choice(["▁"]), vocab, ids(["<0xE2>", "<0x96>", "<0x81>"])).is_accepting


@pytest.mark.parametrize(
    ("taken", "expected"),
    [
        (b"", [*range(0x80), *range(0xC2, 0xF5), END]),
        (b"\xe0", range(0xA0, 0xC0)),  # no overlong form
        (b"\xed", range(0x80, 0xA0)),  # no surrogate
        (b"\xf4", range(0x80, 0x90)),  # nothing past U+10FFFF
    ],
)
def test_only_well_formed_characters_are_begun(taken, expected):
    vocab = byte_vocabulary()
    assert allowed(after(ts.Ban(["pepsi"]), vocab, taken), vocab) == list(expected)


def test_holes_among_the_bytes(smol_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(smol_tokenizer)
    matcher = ts.Matcher(ts.Choice(["a\x04", "b"]), vocab)
    assert allowed(matcher, vocab) == encode(smol_tokenizer, "b")


def test_special_tokens_are_never_text(smol_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(smol_tokenizer)
    special = {i for i, token in smol_tokenizer.added_tokens_decoder.items() if token.special}
    assert len(special) == 17
    assert special & {*allowed(ts.Matcher(ANYTHING, vocab), vocab)} == {smol_tokenizer.eos_token_id}


def test_a_grammar_can_name_a_special_token(smol_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(smol_tokenizer)
    named = ts.Matcher(ts.Grammar("root ::= <repo_name>"), vocab)
    assert allowed(named, vocab) == [smol_tokenizer.convert_tokens_to_ids("<repo_name>")]
    spelt = after(ts.Choice(["<|im_end|>"]), vocab, encode(smol_tokenizer, "<|im_end|>"))
    assert spelt.is_accepting
    assert not spelt.is_finished


def test_cleaning_up_spaces_is_ignored(t5_tokenizer):
    tokenizer = copy.deepcopy(t5_tokenizer)
    tokenizer.clean_up_tokenization_spaces = True
    vocab, text = ts.Vocabulary.from_tokenizer(tokenizer), "a , b ."
    assert after(ts.Choice([text]), vocab, encode(tokenizer, text)).is_accepting


@pytest.mark.parametrize("size", [32128, 32111, 20001])
def test_the_logits_may_be_wider_or_narrower(t5_tokenizer, size):
    vocab = ts.Vocabulary.from_tokenizer(t5_tokenizer, size=size)
    assert vocab.size == size
    assert allowed(ts.Matcher(ANYTHING, vocab), vocab) == [1, *range(3, min(size, 32000))]


def test_every_end_id_is_allowed_exactly_at_the_end(gpt2_tokenizer):
    (dot,) = encode(gpt2_tokenizer, ".")
    vocab = ts.Vocabulary.from_tokenizer(gpt2_tokenizer, eos_token_ids=[dot, 50256])
    quoted = ts.Grammar('root ::= "(" [^)]* ")"')
    assert not {dot, 50256} & {*allowed(after(quoted, vocab, encode(gpt2_tokenizer, "(")), vocab)}
    assert allowed(after(quoted, vocab, encode(gpt2_tokenizer, "()")), vocab) == [dot, 50256]


def test_what_cannot_be_spelt(t5_tokenizer):
    vocab, rng = ts.Vocabulary.from_tokenizer(t5_tokenizer), random.Random(0)
    with pytest.raises(ts.ConstraintError, match=r"no token for '\{'"):
        ts.Matcher(ts.Grammar('root ::= "a{" [a-z]*'), vocab)
    # T5 has é and lacks ý, though the two share their first byte.
    for _ in range(20):
        choice = ts.Choice(["one{", "two", "xý", "xé"])
        tokens = random_walk(ts.Matcher(choice, vocab), vocab, rng)
        assert t5_tokenizer.decode(tokens) in ("two", "xé")


def test_tokens_that_cannot_be_cut():
    vocab = ts.Vocabulary([None, b"ab", b"a", b"bc"], [0])
    assert allowed(ts.Matcher(ts.Choice(["abc"]), vocab), vocab) == [2]
    with pytest.raises(ts.ConstraintError, match="can spell no text"):
        ts.Matcher(ts.Choice(["b"]), vocab)


@pytest.mark.parametrize(
    ("source", "text"),
    [
        ('root ::= "[" root "]" | [0-9]', "[[7]]"),
        ('root ::= "<" .+ ">"', "<a>b>"),
        ('root ::= [a-zA-Z_] [a-z0-9]{0,9} (" " root)?', "ab cdefghijkl m"),
        (JSON, '{"a": [1.5, "é\\n"], "b": {}}'),
    ],
    ids=range(4),
)
def test_masks_equal_trying_every_token(source, text, smol_tokenizer):
    vocab = ts.Vocabulary.from_tokenizer(smol_tokenizer)
    matcher = ts.Matcher(ts.Grammar(source), vocab)
    for token in [*encode(smol_tokenizer, text), smol_tokenizer.eos_token_id]:
        assert allowed(matcher, vocab) == advancing(matcher, vocab)
        assert matcher.advance(token)


def test_tiktoken():
    ranks = {bytes([byte]): byte for byte in range(256)} | {b"ab": 256}
    special = {"<|endoftext|>": 258, "<|tag|>": 259}
    encoding = tiktoken.Encoding(
        "tiny", pat_str=".+", mergeable_ranks=ranks, special_tokens=special
    )
    vocab = ts.Vocabulary.from_tokenizer(encoding)
    matcher = ts.Matcher(ts.Grammar('root ::= "ab" | <|tag|> |'), vocab)
    assert allowed(matcher, vocab) == [97, 256, 258, 259]


def test_ids_with_gaps():
    tokenizer = Tokenizer(models.BPE({"a": 0, "b": 2, "ab": 5}, [("a", "b")]))
    tokenizer.decoder = decoders.ByteLevel()
    vocab = ts.Vocabulary.from_tokenizer(tokenizer, eos_token_ids=1)
    assert [vocab.token_bytes(token) for token in (0, 2, 3, 5)] == [b"a", b"b", None, b"ab"]


def test_a_tokenizer_is_read_once_and_again_when_it_changes(sentencepiece):
    for tokenizer in (sentencepiece, sentencepiece_backend()):
        vocab = ts.Vocabulary.from_tokenizer(tokenizer)
        assert vocab.eos_token_ids == (2,)
        assert ts.Vocabulary.from_tokenizer(tokenizer) is vocab
        assert (
            ts.Vocabulary.from_tokenizer(pickle.loads(pickle.dumps(tokenizer))).size == vocab.size
        )
        tokenizer.add_tokens([AddedToken("more", normalized=False)])
        assert ts.Vocabulary.from_tokenizer(tokenizer).token_bytes(vocab.size) == b"more"


def test_a_vocabulary_is_freed_with_its_tokenizer():
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=sentencepiece_backend(), eos_token="</s>")
    vocab = weakref.ref(ts.Vocabulary.from_tokenizer(tokenizer))
    del tokenizer
    gc.collect()
    assert vocab() is None


@pytest.mark.parametrize(
    "decoder",
    [None, decoders.WordPiece(), decoders.BPEDecoder(), decoders.CTC(), decoders.Strip(" ", 1, 0)],
)
def test_decoders_that_cannot_be_read_exactly(decoder):
    backend = Tokenizer(models.BPE({"a": 0, "b": 1}, []))
    backend.decoder = decoder
    with pytest.raises(ts.VocabularyError, match="can't be read exactly"):
        ts.Vocabulary.from_tokenizer(backend, eos_token_ids=0)


def test_a_subclass_that_decodes_in_its_own_way_is_refused():
    class Shouting(PreTrainedTokenizerFast):
        def decode(self, *args, **kwargs):
            return super().decode(*args, **kwargs).upper()

    with pytest.raises(ts.VocabularyError, match="can't be read exactly"):
        ts.Vocabulary.from_tokenizer(
            Shouting(tokenizer_object=sentencepiece_backend(), eos_token="</s>")
        )


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (([b"a", "b"], [0]), ts.ArgumentTypeError, "token 1 must be bytes"),
        (([b"a"], [1]), ts.VocabularyError, "end token 1"),
        (([b"a"], []), ts.VocabularyError, "needs an end token"),
        (([b"a"], [0], {"<s>": 4}), ts.VocabularyError, "<s>"),
        (([], [0]), ts.VocabularyError, "not 0"),
    ],
)
def test_bad_tables(arguments, error, message):
    with pytest.raises(error, match=message):
        ts.Vocabulary(*arguments)
