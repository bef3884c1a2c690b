"""One web page that needs nothing else. Its templates, style and script are in html_page/."""

import base64
import hashlib
import os
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

from agentcompat import __version__
from agentcompat.analysis import explanations, words
from agentcompat.analysis.result import Result
from agentcompat.common import limits
from agentcompat.common.text import counted, inert
from agentcompat.records.trial import Slot, Trial
from agentcompat.reports import activity, agent_text, history_text, html_charts, remarks, trial_text
from agentcompat.reports.html_excerpts import Excerpts

if TYPE_CHECKING:
    from agentcompat.analysis.history import RunHistory

_FOLDER = Path(__file__).with_name("html_page")
_MOST_TRIAL_BYTES = 2 * limits.MIB
_LEAST_TRIAL_BYTES = 1500
_FAILURE_WEIGHT = 2
_FIRST_COMPRESSION = 6.0
_MOST_COMPRESSION = 40.0
_HEADROOM = 0.92
_LEAST_CUT = 0.8
# Each outcome has a sign of its own, so that colour is never the only difference.
_SIGNS = {
    "PASS": "✓",
    "CONTRACT_FAIL": "✕",
    "AGENT_ERROR": "!",
    "TIMEOUT": "T",
    "INFRA_ERROR": "?",
    "NOT_RUN": "·",
    "pass": "✓",
    "fail": "✕",
    "not_run": "·",
}


class _Detail(NamedTuple):
    trial: Trial
    content: Markup
    packed: bool


def render(result: Result, path: Path) -> str:
    trials = result.run.trials
    grid: defaultdict[str, defaultdict[str | None, list[Trial]]] = defaultdict(lambda: defaultdict(list))
    for trial in trials:
        grid[trial.task][trial.agent].append(trial)
    return _page(
        "result.html",
        result=result,
        plan=result.run.plan,
        grid=grid,
        reason=result.headline.removesuffix(result.recommendation.text).strip(),
        outcomes=Counter(trial.outcome for trial in trials),
        failed=Counter(name for trial in trials for name in {check.id for check in trial.failed_checks}),
        details=list(_details(result, path.absolute().parent)),
        stored=os.path.relpath(result.run.folder, path.absolute().parent),
    )


def render_history(history: "RunHistory", path: Path) -> str:
    return _page("history.html", history=history)


def _details(result: Result, folder: Path) -> Iterator[_Detail]:
    """Render each trial's evidence within its share of the page's size limit. Failures get a larger share."""
    run, template = result.run, _templates().get_template("trial.html")
    by_slot = {trial.slot: trial for trial in run.trials}
    baselines: dict[str | None, str] = {each.candidate: each.baseline for each in result.comparisons}
    behaviour = {Slot(each.task, each.candidate, each.attempt): each for each in run.behaviour}
    room, weights = limits.REPORT_DETAIL_BYTES, sum(map(_weight, run.trials))
    # Bytes of evidence for each byte of page, after compression. Each trial updates this guess for the next.
    compression = _FIRST_COMPRESSION
    for trial in sorted(run.trials, key=_weight):
        share = room * _weight(trial) // weights
        weights -= _weight(trial)
        other = baselines.get(trial.agent, run.plan.baseline) if trial.role == "candidate" else None
        allowance = min(_MOST_TRIAL_BYTES, int(share * compression))
        while allowance >= _LEAST_TRIAL_BYTES:
            markup = template.render(
                trial=trial,
                baseline=by_slot.get(Slot(trial.task, other, trial.attempt)) if other else None,
                behaviour=behaviour.get(trial.slot),
                cut=Excerpts(folder, allowance),
            )
            # Compressed text cannot be searched, and a lone trial is shown without the script.
            packed = len(markup.encode()) > share and len(run.trials) > 1
            content = base64.b64encode(zlib.compress(markup.encode())).decode() if packed else markup
            size = len(content.encode())
            if size <= share:
                if packed:
                    compression = min(_MOST_COMPRESSION, max(1.0, _HEADROOM * allowance / size))
                room -= size
                yield _Detail(trial, Markup(content), packed)
                break
            allowance = int(allowance * min(_LEAST_CUT, _HEADROOM * share / size))


def _weight(trial: Trial) -> int:
    return 1 if trial.outcome in ("PASS", "NOT_RUN") else _FAILURE_WEIGHT


def _page(template: str, **values: object) -> str:
    style, script = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("page.css", "page.js"))
    policy = (
        f"default-src 'none'; style-src '{_hashed(style)}'; script-src '{_hashed(script)}'; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    shell = {"style": Markup(style), "script": Markup(script), "policy": Markup(policy)}
    return _templates().get_template(template).render(**shell, **values)


def _hashed(source: str) -> str:
    return "sha256-" + base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()


def _anchor(trial: Trial) -> str:
    """A trial's URL fragment. It is stable across reports, so that links can be shared."""
    return "/".join(quote(str(part or "_"), safe="") for part in ("trial", *trial.slot))


def _shown(value: object) -> object:
    return inert(value) if type(value) is str else value


@cache
def _templates() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FileSystemLoader(_FOLDER),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    templates.globals.update(
        activity=activity,
        anchor=_anchor,
        charts=html_charts,
        counted=counted,
        remarks=remarks,
        signs=_SIGNS,
        version=__version__,
        trial_text=trial_text,
        agent_text=agent_text,
        history_text=history_text,
        explanations=explanations,
        words=words,
    )
    return templates
