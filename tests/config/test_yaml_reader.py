import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from agentcompat.common.errors import ConfigError
from agentcompat.config.yaml_reader import parse_yaml

text = st.text(st.characters(exclude_categories=["Cs"])).filter(lambda key: key != "<<")
values = st.recursive(text, lambda inner: st.lists(inner) | st.dictionaries(text, inner), max_leaves=12)


@given(values)
def test_whatever_yaml_can_write_is_read_back(value):
    assert parse_yaml(yaml.safe_dump(value).encode(), "f").data == value


@settings(max_examples=500)
@given(
    st.lists(
        st.sampled_from([*"[]{}:,-?&*!|>'\"#%\n\t a", "<<", "&a ", "*a", "---", ": ", "\xff"]), max_size=25
    )
)
def test_any_text_is_read_or_refused_with_a_line(pieces):
    try:
        problems = parse_yaml("".join(pieces).encode("latin-1"), "f").problems
    except ConfigError as error:
        problems = error.problems
        assert problems
    assert all(problem.line >= 1 for problem in problems)
