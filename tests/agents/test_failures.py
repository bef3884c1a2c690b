import pytest
from hypothesis import given
from hypothesis import strategies as st

from agentcompat.agents.failures import NO_STATUS, classify


@pytest.mark.parametrize(
    ("message", "status", "cause", "spent"),
    [
        ("Missing environment variable: `CODEX_API_KEY`.", None, "auth", False),
        ('[API Error: {"error":{"code":400,"message":"API key not valid."}}]', None, "auth", False),
        ("Your access token could not be refreshed.", NO_STATUS, "auth", False),
        ("The bearer token included in the request is invalid.", NO_STATUS, "auth", False),
        ("API Error: Request rejected (429) slow down", None, "rate_limit", False),
        ("Request too large for this model, in tokens per minute", 429, "rate_limit", False),
        ("You exceeded your current quota. Please retry in 20s.", 429, "rate_limit", False),
        ("You exceeded your current quota, please check your plan", 429, "rate_limit", True),
        ("Your credit balance is too low", 400, "rate_limit", True),
        ("You've hit your usage limit.", None, "rate_limit", True),
        ("You have reached the limit for overages.", NO_STATUS, "rate_limit", True),
        ("Words that no provider has used yet", NO_STATUS, "provider", False),
        ("The authentication service is down", 503, "provider", False),
        ("This model is retired", 410, "provider", False),
        ("unexpected status 404 Not Found: no such model", NO_STATUS, "provider", False),
        ("A tool result has no matching call", 400, None, False),
        ("API Error: 400 prompt is too long: 401500 tokens", None, None, False),
        ("Codex ran out of room in the model's context window.", NO_STATUS, None, False),
        ("panicked at line 503", None, None, False),
    ],
)
def test_blame_once_the_model_has_spoken(message, status, cause, spent):
    failure = classify(message, status)
    assert (failure.cause, failure.quota_exhausted) == (cause, spent)


@given(st.text(), st.sampled_from([None, NO_STATUS, 400, 401, 404, 422, 429, 500]))
def test_no_wording_blames_the_agent_before_the_model_has_spoken(message, status):
    assert classify(message, status).before_the_model_spoke("provider").cause


@pytest.mark.parametrize(
    ("message", "status"),
    [
        ("prompt is too long: 401500 tokens > 200000 maximum", 400),
        ("The input token count (2000000) exceeds the maximum number of tokens allowed", 400),
        ("This model's maximum context length is 128000 tokens", 400),
        ("input_too_large", None),
        ("", 413),
    ],
)
def test_an_oversized_prompt_is_the_one_exception(message, status):
    assert classify(message, status).before_the_model_spoke("provider").cause is None
