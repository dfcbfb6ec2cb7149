import pytest
import tokenizers
import transformers

import tokensieve as ts
from tests.masking import allowed
from tests.scripted import spelt
from tokensieve._decoding.lexicon import Lexicon

A, STOP, HEAD, TAIL = range(4)


def tokenizer_with(*special):
    """Its pieces are `a`, `.` and the two bytes of `é`. The added tokens follow."""
    pieces = {piece: token for token, piece in enumerate(spelt("a.é"))}
    bare = tokenizers.Tokenizer(tokenizers.models.BPE(pieces, []))
    bare.decoder = tokenizers.decoders.ByteLevel()
    bare.add_special_tokens(list(special))
    return bare


def first_mask(lexicon, constraint):
    return allowed(lexicon.matcher(constraint), lexicon)


def test_every_set_of_end_tokens_shares_the_tokenizers_vocabulary():
    tokenizer = tokenizer_with("</s>", "<turn>")
    for ends in None, [5], [4, 5], [STOP]:
        lexicon = Lexicon(tokenizer, 6, ends)
        assert lexicon.vocabulary is ts.Vocabulary.from_tokenizer(tokenizer)
        assert first_mask(lexicon, ts.Choice([""])) == (ends or [4])


def test_a_tokenizer_with_no_end_token_shares_one_too():
    tokenizer = tokenizer_with("<turn>", "<tool>")
    assert Lexicon(tokenizer, 6, [5]).vocabulary is Lexicon(tokenizer, 6, [STOP]).vocabulary
    assert first_mask(Lexicon(tokenizer, 6, [5]), ts.Choice([""])) == [5]
    with pytest.raises(ts.VocabularyError, match="needs an end token"):
        Lexicon(tokenizer, 6)


def test_a_tokenizer_may_have_text_alone():
    assert first_mask(Lexicon(tokenizer_with(), 4, [STOP]), ts.Regex("a?")) == [A, STOP]


def test_the_tokenizers_end_token_may_be_past_the_logits():
    assert first_mask(Lexicon(tokenizer_with("</s>"), 4, [STOP]), ts.Regex("a?")) == [A, STOP]
    with pytest.raises(ts.VocabularyError, match="outside the vocabulary"):
        Lexicon(tokenizer_with("</s>"), 4)


def test_a_replaced_end_token_is_text_again():
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer_with("<turn>"))
    tokenizer.eos_token = "."
    lexicon = Lexicon(tokenizer, 5, [4])
    assert first_mask(lexicon, ts.Choice(["."])) == [STOP]
    assert lexicon.spell([A, STOP, 4]).piece == "a."


def test_an_end_token_adds_no_text_even_if_it_is_text_elsewhere():
    tokenizer = tokenizer_with("</s>")
    assert Lexicon(tokenizer, 5).spell([A, STOP]).piece == "a."
    assert Lexicon(tokenizer, 5, [STOP]).spell([A, STOP]).piece == "a"


def test_a_character_waits_for_its_last_byte():
    lexicon = Lexicon(tokenizer_with("</s>"), 5)
    begun = lexicon.spell([A, HEAD])
    assert (begun.piece, lexicon.spell([TAIL], begun).piece) == ("a", "é")


def test_only_the_first_token_of_text_drops_its_space(t5_tokenizer):
    lexicon, yes = Lexicon(t5_tokenizer, len(t5_tokenizer)), t5_tokenizer.encode("yes")[0]
    assert lexicon.spell([t5_tokenizer.pad_token_id, yes, yes]).piece == "yes yes"
