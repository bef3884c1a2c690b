"""What a changed file is, as far as its path tells before anything has run."""

import re

from agentcompat.ecosystems import ecosystem_of, names
from agentcompat.judge.dependencies.formats import is_dependency_file

_CHANGELOG = re.compile(
    r"(?i)(.*/)?((change(s|log)?|history|news|release[-_ ]?notes)(\.(md|rst|txt|adoc))?"
    r"|(\.changeset|change(s|log)(\.d)?|news(fragments)?)/[^/]+\.(md|rst|txt))"
)
_ABOUT_THE_CODE = re.compile(
    r"(?i)(docs?|examples?)/.*|(.*/)?(\.[^/]+(/.*)?|[^/]+\.(md|rst|adoc)|(readme|license|authors|notice)(\.txt)?)"
)


def is_changelog(path: str) -> bool:
    return bool(_CHANGELOG.fullmatch(path))


def is_code(path: str) -> bool:
    """Whether it may bear on what the product does. Templates and data do; prose and tools' settings do not."""
    return not (_ABOUT_THE_CODE.fullmatch(path) or is_changelog(path) or is_dependency_file(path))


def is_presumed_test(path: str) -> bool:
    is_taken_for_its_folder = names.language(path) is not None and not ecosystem_of(path).collects_by_name
    return names.named_like_a_test(path) or (is_taken_for_its_folder and names.in_test_folder(path))


def may_be_for_tests(path: str) -> bool:
    telling = names.TEST_WORDS | names.DATA_WORDS | {"check", "checks"}
    return (
        is_presumed_test(path) or path.endswith(names.SNAPSHOT_SUFFIXES) or bool(names.words(path) & telling)
    )
