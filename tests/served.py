"""Constraints that the tests of every server send."""

PERSON = {
    "type": "object",
    "properties": {"job": {"enum": ["poet", "cook"]}, "age": {"enum": [30, 40]}},
    "required": ["job", "age"],
    "additionalProperties": False,
}
CODE = "[0-9]{3}-[a-c]{2}"
TAG = {
    "type": "structural_tag",
    "format": {
        "type": "tag",
        "begin": "<a>",
        "content": {"type": "regex", "pattern": CODE},
        "end": "</a>",
    },
}

FAILS_AFTER_123 = """
start: "123" X
X: /b|a(a{999999937})+/ & /b|a(a{999999929})+/
"""
"""No mask can tell within the work limit whether an `a` may follow."""

SLOW_TO_COMPILE = "(?i)" + "[\u0100-\U0010ffff]" * 100_000
"""Each class is folded one character at a time."""
