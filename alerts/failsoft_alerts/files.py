"""The lab's own rules and routing: where the committed files are, and the rules for any scope."""

from collections.abc import Mapping
from pathlib import Path

from failsoft_alerts.objectives import Objectives
from failsoft_alerts.profiles import PROFILES
from failsoft_alerts.query import Query
from failsoft_alerts.rulebook import LAB_RUNBOOK_URL, Rulebook
from failsoft_alerts.scope import Scope
from failsoft_alerts.yamltext import to_yaml

GENERATED_DIR = Path(__file__).parent / "generated"


def rules_dir(profile: str) -> Path:
    """It holds one file for each group of rules."""
    return GENERATED_DIR / "rules" / PROFILES[profile].name


def alertmanager_file() -> Path:
    return GENERATED_DIR / "alertmanager.yml"


def rules_text(profile: str, scope: Scope, runbook_url: str = LAB_RUNBOOK_URL) -> str:
    """All the groups in one file."""
    return to_yaml(Rulebook(Query(PROFILES[profile], scope, Objectives()), runbook_url).document())


def write_files(directory: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
