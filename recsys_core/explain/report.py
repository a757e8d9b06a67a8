"""One person's explanation as a page that needs no other file."""

from importlib.metadata import version

from recsys_core.cases.describing import CaseView
from recsys_core.explain.diagram import TEMPLATES, diagram, transcript, usual_methods
from recsys_core.explain.explanation import Explanation
from recsys_core.explain.faithfulness import CHECKS, CHECKS_HELP, TITLES
from recsys_core.store.manifest import Manifest


def report(found: Explanation, view: CaseView, manifest: Manifest) -> str:
    warnings = {
        "Simulated data: this describes no real person.": manifest.data.summary.simulated,
        "This case was used in training, so the model may remember it.": view.used_in_training,
        "This is a what-if: the history or the profile has been edited.": found.is_edited,
    }
    checks = found.checks[["method", *CHECKS]]
    return TEMPLATES.get_template("report.html").render(
        found=found,
        view=view,
        warnings=[*(text for text, applies in warnings.items() if applies), *found.notes],
        diagram=found.units and diagram(found, usual_methods(found), fold=False),
        transcript=transcript(found),
        checks=checks.assign(method=checks["method"].map(TITLES)),
        checks_help=CHECKS_HELP,
        titles=TITLES | CHECKS,
        entry=manifest.models[found.model],
        version=version("reclens"),
    )
