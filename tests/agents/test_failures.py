import pytest

from agentcompat.agents.failures import classify


@pytest.mark.parametrize(
    ("message", "cause", "spent"),
    [
        ("Missing environment variable: `CODEX_API_KEY`.", "auth", False),
        ('[API Error: {"error":{"code":400,"message":"API key not valid."}}]', "auth", False),
        ("Your access token could not be refreshed.", "auth", False),
        ("API Error: Request rejected (429) slow down", "rate_limit", False),
        ("status 429: You exceeded your current quota. Please retry in 20s.", "rate_limit", False),
        ("status 429: You exceeded your current quota, please check your plan", "rate_limit", True),
        ("API Error: 400 Your credit balance is too low", "rate_limit", True),
        ("You've hit your usage limit.", "rate_limit", True),
        ("We're currently experiencing high demand", "provider", False),
        ("stream disconnected before completion", "provider", False),
        ("API Error: Connection refused (ECONNREFUSED)", "provider", False),
        ("unexpected status 404 Not Found: no such model", "provider", False),
        ("API Error: 400 prompt is too long: 401500 tokens", None, False),
        ("panicked at line 503", None, False),
    ],
)
def test_errors_are_classified_by_status_and_wording(message, cause, spent):
    failure = classify(message)
    assert (failure.cause, failure.quota_exhausted) == (cause, spent)
