"""Text that the constraint fixes, which the model need only read."""

import codecs

from . import arrays
from .scoring import Scorer
from .spelling import tokens_of
from .task import Task
from .tree import Prefix, Scores

# More than any token is long, and enough to tell which token comes first.
_BYTES_READ = 256


def fixed_scores(task: Task, scorer: Scorer, prefix: Prefix) -> Scores | None:
    """Scores that leave only the next token of the fixed text, if there is no choice to make."""
    if not task.settings.jump or prefix.matcher is None or prefix.pending:
        return None
    fixed = prefix.matcher.forced_bytes()[:_BYTES_READ]
    text, _ = codecs.utf_8_decode(fixed, "replace", False)
    first = not prefix.has_text
    if not text or not (tokens := tokens_of(text, task.tokenizer, task.lexicon, first=first)):
        return None
    # The options that forbid tokens hold here too.
    logits = scorer.score(prefix, task.zeros(task.lexicon.size)).logits
    allowed = arrays.open_tokens(logits)
    # A token that runs on past the fixed text, as `":"` does after a key, is the model's to choose.
    spellings = (task.lexicon.token_bytes(token, first=first) for token in allowed)
    if tokens[0] not in allowed or any(not data or len(data) > len(fixed) for data in spellings):
        return None
    logits = arrays.only(logits, [tokens[0]])
    logits[tokens[0]] = 0.0
    return Scores(logits, 0.0, 1.0, 1.0, {tokens[0]: 1.0}, is_fixed=True)
