"""A trace as HTML. It has no script and loads nothing, so it is safe in a notebook or a mail."""

from __future__ import annotations

import html
from collections import defaultdict
from importlib import resources
from typing import TYPE_CHECKING

from . import wording
from .wording import FORCED_MASS, percent, quoted

if TYPE_CHECKING:
    from . import Backtrack, Step, Trace

_PLOT_WIDTH, _PLOT_HEIGHT = 900, 110


def page(trace: Trace) -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>tokensieve: {_escaped(trace.prompt[:60])}</title>
</head>
<body style="margin: 0">
<main>{fragment(trace)}</main>
</body>
</html>
"""


def fragment(trace: Trace) -> str:
    style = resources.files(__package__).joinpath("page.css").read_text(encoding="utf-8")
    has_fixed = any(step.kind == "fixed" for step in trace.steps)
    kinds = [kind for kind in wording.KINDS if kind != "fixed" or has_fixed]
    legend = "".join(f'<li class="{kind}">{wording.KINDS[kind]}</li>' for kind in kinds)
    totals = "<br>".join(_escaped(line) for line in [*wording.totals(trace), trace.model])
    return f"""<div class="tokensieve">
<style>{style}</style>
<h2>Prompt</h2>
<p class="prompt" dir="auto">{_escaped(trace.prompt)}</p>
<h2>Text</h2>
<ul class="legend">{legend}<li><del>abandoned</del></li></ul>
<div class="stage">
<div class="text" dir="auto">{_text(trace)}</div>
<p class="hint">Point at a token, or tab to it, to see its candidates.</p>
</div>
<h2>Allowed mass at each token</h2>
{_plot(trace)}
<p class="totals">{totals}</p>
{_drafts(trace)}<h2>Steps back</h2>
{_history(trace.backtracks)}
</div>"""


def _escaped(text: str) -> str:
    return html.escape(wording.visible(text))


def _marked(tag: str, attributes: str, text: str) -> str:
    space, word = wording.space_and_word(text)
    return f"{space}<{tag} {attributes}>{_escaped(word)}</{tag}>"


def _text(trace: Trace) -> str:
    abandoned: defaultdict[int, dict[str, Backtrack]] = defaultdict(dict)
    for back in trace.backtracks:
        # A word that was drawn again stands in the text, and is not struck out before it.
        if back.on_final_path and not _came_back(back, trace):
            abandoned[back.position].setdefault(back.abandoned, back)
    parts = []
    for position in range(len(trace.steps) + 1):
        parts += [
            _marked("del", f'title="{_escaped(wording.reason(back))}"', back.abandoned)
            for back in abandoned[position].values()
        ]
        if position < len(trace.steps):
            parts.append(_token(position + 1, trace.steps[position]))
    return "".join(parts)


def _came_back(back: Backtrack, trace: Trace) -> bool:
    text = ""
    for step in trace.steps[back.position : back.position + len(back.abandoned)]:
        text += step.text
        if len(text) >= len(back.abandoned):
            break
    return text == back.abandoned


def _token(number: int, step: Step) -> str:
    text = _marked("span", f'class="{step.kind}"', step.text)
    rows = "".join(
        f'<tr class="{"chosen" if c.token_id == step.token_id else "" if c.after else "out"}">'
        f"<td>{_escaped(quoted(c.text))}</td><td>{_escaped(percent(c.before))}</td>"
        f"<td>{_escaped(percent(c.after)) if c.after else 'ruled out'}</td></tr>"
        for c in step.candidates
    )
    return (
        f'<div class="token" tabindex="0">{text}'
        f'<div class="card" role="tooltip" dir="ltr">Token {number}: {wording.KINDS[step.kind]}'
        f"<br>{_escaped(wording.allowed(step))}"
        f"<table><tr><th>candidate</th><th>before</th><th>after</th></tr>{rows}</table></div></div>"
    )


def _plot(trace: Trace) -> str:
    left, top = 44, 16
    width = min(24.0, (_PLOT_WIDTH - left) / max(1, len(trace.steps)))
    base = top + _PLOT_HEIGHT
    parts = []
    for share in (FORCED_MASS, 0.5, 1.0):
        y = base - share * _PLOT_HEIGHT
        parts.append(f'<line x1="{left}" x2="{_PLOT_WIDTH}" y1="{y}" y2="{y}"/>')
        parts.append(f'<text x="{left - 6}" y="{y + 4}" text-anchor="end">{share:.0%}</text>')
    for index, step in enumerate(trace.steps):
        height = max(1.5, min(1.0, step.allowed_mass) * _PLOT_HEIGHT)
        title = f"Token {index + 1} {quoted(wording.chosen_label(step))}: {wording.allowed(step)}"
        parts.append(
            f'<rect class="{step.kind}" x="{left + index * width:.2f}" y="{base - height:.1f}" '
            f'width="{width * 0.8:.2f}" height="{height:.1f}">'
            f"<title>{_escaped(title)}</title></rect>"
        )
    for position in sorted({back.position for back in trace.backtracks if back.on_final_path}):
        parts.append(f'<path d="M{left + (position + 0.4) * width:.2f} {top - 3}l-4 -8h8z"/>')
    caption = f"tokens 1 to {len(trace.steps)}; ▼ marks where a step back returned to"
    parts.append(
        f'<text x="{left}" y="{base + 17}">{caption if trace.steps else "no tokens"}</text>'
    )
    return (
        f'<svg viewBox="0 0 {_PLOT_WIDTH} {base + 22}" role="img" '
        f'aria-label="Bar chart of the allowed mass at each token">{"".join(parts)}</svg>'
    )


def _drafts(trace: Trace) -> str:
    if not trace.drafts:
        return ""
    parts = [
        "<h2>Drafts</h2>",
        '<p class="totals">Open a sentence to see the wordings that it was chosen from.</p>',
    ]
    for drafts in wording.sentences(trace):
        rows = "".join(
            f'<tr class="{"kept" if draft.is_kept else "dropped"}">'
            f'<td dir="auto">{_escaped(draft.text.strip())}</td>'
            f"<td>{_escaped(wording.verdict(draft))}</td></tr>"
            for draft in drafts
        )
        parts.append(
            f'<details><summary dir="auto">{_escaped(drafts[0].text.strip())}</summary>'
            f'<table class="history drafts">{rows}</table></details>'
        )
    return "".join(f"{part}\n" for part in parts)


def _history(backtracks: tuple[Backtrack, ...]) -> str:
    if not backtracks:
        return "<p>None.</p>"
    rows = "".join(
        f"<tr><td>{_escaped(quoted(back.context))}</td>"
        f"<td><del>{_escaped(quoted(back.abandoned))}</del></td>"
        f"<td>{_escaped(wording.reason(back))}</td>"
        f"<td>{_escaped(quoted(back.replacement))}</td></tr>"
        for back in backtracks
    )
    head = "".join(f"<th>{name}</th>" for name in ("after", "abandoned", "why", "then taken"))
    return f'<table class="history"><tr>{head}</tr>{rows}</table>'
