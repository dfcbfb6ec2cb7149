"""Chat templates of our own, one for each way in which models write calls."""

import tokenizers
import transformers

END = "<|stop|>"

_MACROS = """
{%- macro raw(v) %}{{ v if v is string else v | tojson }}{% endmacro %}
{%- macro bare(v) %}
{%- if v is string %}<|q|>{{ v }}<|q|>
{%- elif v is mapping %}{{ '{' }}{% for k, x in v | dictsort %}{{ k }}:{{ bare(x) }}{{ '' if loop.last else ',' }}{% endfor %}{{ '}' }}
{%- elif v is iterable %}[{% for x in v %}{{ bare(x) }}{{ '' if loop.last else ',' }}{% endfor %}]
{%- else %}{{ v | tojson }}{% endif %}
{%- endmacro %}
{%- macro nested(v) %}
{%- if v is mapping %}{% for k, x in v.items() %}<|n|><{{ k }}>{{ nested(x) }}<|n|></{{ k }}>{% endfor %}
{%- elif v is iterable and v is not string %}{% for x in v %}<|n|><li>{{ nested(x) }}<|n|></li>{% endfor %}
{%- else %}{{ raw(v) }}{% endif %}
{%- endmacro %}
"""  # noqa: E501

_EACH = "{% for k, v in f.arguments.items() %}"
# Each is a call, what stands between two, and what is before and after them all.
CALLS = {
    "json": ('<call>\n{"name": "{{ f.name }}", "with": {{ f.arguments | tojson }}}\n</call>', "\n"),
    "bare json": ('{"name": "{{ f.name }}", "with": {{ f.arguments | tojson }}}', None),
    "name last": ('<call>{"with": {{ f.arguments | tojson }}, "name": "{{ f.name }}"}</call>', ""),
    "list with ids": (
        '{"id": "{{ call.id }}", "name": "{{ f.name }}", "with": {{ f.arguments | tojson }}}',
        ", ",
        "[CALLS][",
        "]",
    ),
    "counter": (
        "<|call|>{{ f.name }}:{{ loop.index0 }}<|args|>{{ f.arguments | tojson }}<|done|>",
        "",
        "<|calls|>",
        "<|no_more|>",
    ),
    "name twice": (
        "<|to|>{{ f.name }}<|args|>{{ f.arguments | tojson }}</{{ f.name }}>",
        "<|and|>",
    ),
    "repr": ("<call>{{ f.name }} {{ f.arguments }}</call>", ""),
    "padded tags": (
        "<run={{ f.name }}>\n{{ '' }}"
        + _EACH
        + "<set={{ k }}>\n{{ v }}\n</set>\n{% endfor %}</run>",
        "\n",
    ),
    "typed tags": (
        "<|call|>{{ f.name }}" + _EACH + '<|key|>{{ k }} text="{{ v is string }}"<|is|>{{ raw(v) }}'
        "<|done|>{% endfor %}<|no_more|>",
        "",
    ),
    "cdata": (
        '<run name="{{ f.name }}">' + _EACH + '<set name="{{ k }}">'
        "{{ '<![CDATA[' + v + ']]>' if v is string and '<' in v else raw(v) }}</set>"
        "{% endfor %}</run>",
        "",
    ),
    "nested tags": ('<|n|><run name="{{ f.name }}">{{ nested(f.arguments) }}<|n|></run>', "\n"),
    "python": (
        "{{ f.name }}(" + _EACH + "{{ k }}={{ v | tojson if v is string or v is mapping else v }}"
        "{{ '' if loop.last else ', ' }}{% endfor %})",
        ", ",
        "<|calls|>[",
        "]<|no_more|>",
    ),
    "bare keys": ("<|call|>{{ f.name }}{{ bare(f.arguments) }}<|done|>", ""),
}
_SPECIAL = "q n call args done calls no_more to and key is user model yield"


def template(call, between="", before="", after="", *, thought="", prompt="", end=END):
    """`thought` is written before the text of a turn, and `prompt` at the end of a prompt."""
    listed = "m.tool_calls" if between is not None else "m.tool_calls[:1]"
    return (
        _MACROS.strip()
        + "{{ tools | tojson }}{% for m in messages %}{% if m.role == 'assistant' %}<|model|>"
        + f"{thought}{{{{ m.content }}}}{{% if m.tool_calls %}}{before}"
        + f"{{% for call in {listed} %}}{{% set f = call.function %}}{call}"
        + f"{{{{ '' if loop.last else {between or ''!r} }}}}{{% endfor %}}{after}{{% endif %}}{end}"
        + "{% else %}<|user|>{{ m.content }}{% endif %}{% endfor %}"
        + f"{{% if add_generation_prompt %}}<|model|>{prompt}{{% endif %}}"
    )


def tokenizer_with(chat_template):
    """A token for each byte, and the markers of `CALLS` as special tokens."""
    alphabet = sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet())
    backend = tokenizers.Tokenizer(
        tokenizers.models.BPE({c: i for i, c in enumerate(alphabet)}, [])
    )
    backend.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = tokenizers.decoders.ByteLevel()
    backend.add_special_tokens(["[CALLS]", "</think>", *(f"<|{n}|>" for n in _SPECIAL.split())])
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=backend, eos_token=END, chat_template=chat_template
    )
