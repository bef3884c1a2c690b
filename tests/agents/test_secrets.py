import base64
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.agents.secrets import Secrets
from agentcompat.common.credentials import secret_values

KEY = "Zq81xT7pLm42Vw90Hs35"


def masked(name, value):
    return Secrets(secret_values({name: value}, {})).mask(value)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("OUR_TOKEN", "dummy"),
        ("DB_PASSWORD", "postgres"),
        ("MAX_TOKENS", "1000000"),
        ("LANG", "en_GB.UTF-8"),
        ("KEY_FILE", "/usr/bin/env"),
        ("ANTHROPIC_MODEL", "claude-sonnet-4-5"),
        ("ANTHROPIC_MODEL", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"),
        ("GOOGLE_CLOUD_PROJECT", "acme-platform-482913"),
        ("AZURE_DEPLOYMENT", "TeamGateway2025"),
        ("NODE_OPTIONS", "--max-old-space-size=4096"),
        ("ENDPOINT", "https://llm.example/v1beta1/openai-compatible"),
        ("TOKEN_URL", "https://login.example/oauth2/token"),
        ("SECRET_NAME", "production-database"),
    ],
)
def test_a_setting_is_not_masked(name, value):
    assert masked(name, value) == value


@pytest.mark.parametrize(
    ("name", "value", "left"),
    [
        ("OUR_TOKEN", "hunter22", "[masked]"),
        ("DEPLOY_PAT", "correct-horse-battery", "[masked]"),
        ("ANYTHING", "f3a9c1d27b6e4085", "[masked]"),
        ("ANYTHING", "0b7c1e52-9d3a-4f6e-8a41-5c2d7e9f1a3b", "[masked]"),
        ("SECRET_NAME", KEY, "[masked]"),
        ("DATABASE_URL", "postgresql://app:hunter22@db.example/a", "postgresql://app:[masked]@db.example/a"),
        ("DATABASE", "host=db password=hunter22", "host=db password=[masked]"),
        ("INDEX", f"https://{KEY}@index.example/simple", "https://[masked]@index.example/simple"),
        ("INDEX", f"https://index.example/{KEY}/simple", "https://index.example/[masked]/simple"),
        ("HEADERS", "Authorization: Bearer open-sesame", "Authorization: Bearer [masked]"),
    ],
)
def test_the_secret_part_of_a_value_is_masked(name, value, left):
    assert masked(name, value) == left


@given(st.randoms(use_true_random=True), st.sampled_from(["0123456789abcdef", "abcdefXYZWVU0123456789"]))
def test_a_generated_key_is_masked_under_any_name(random, alphabet):
    assert masked("ANYTHING", "".join(random.choices(alphabet, k=32))) == "[masked]"


@given(st.binary(max_size=5), st.binary(max_size=5))
def test_a_key_is_masked_in_a_url_and_anywhere_within_base64(before, after):
    key = f"{KEY}/+="
    mask = Secrets([key]).mask
    assert mask(quote(key, safe="")) == "[masked]"
    left = mask(base64.b64encode(before + key.encode() + after).decode())
    assert "[masked]" in left and len(left) <= len("[masked]") + 24
