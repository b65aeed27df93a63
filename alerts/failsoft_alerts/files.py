"""The lab's own rules and routing: where the committed files are, and the rules for any scope."""

from pathlib import Path

from failsoft_alerts.objectives import Objectives
from failsoft_alerts.profiles import PROFILES
from failsoft_alerts.query import Query
from failsoft_alerts.rulebook import LAB_RUNBOOK_URL, Rulebook
from failsoft_alerts.scope import Scope
from failsoft_alerts.yamltext import to_yaml

GENERATED_DIR = Path(__file__).parent / "generated"


def rules_file(profile: str) -> Path:
    return GENERATED_DIR / "rules" / f"{PROFILES[profile].name}.yml"


def alertmanager_file() -> Path:
    return GENERATED_DIR / "alertmanager.yml"


def rules_text(profile: str, scope: Scope, runbook_url: str = LAB_RUNBOOK_URL) -> str:
    return to_yaml(Rulebook(Query(PROFILES[profile], scope, Objectives()), runbook_url).document())
