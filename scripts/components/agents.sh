#!/bin/sh
# The agent CLIs that the conformance suite drives. docs/reference/agents.md lists the same versions.
. "$(dirname "$0")/../common.sh"

debian openssl zstd # for the mock of their providers
from_npm codex @openai/codex@0.177.4
from_npm claude @anthropic-ai/claude-code@2.1.358
from_npm gemini @google/gemini-cli@0.72.0
from_npm opencode opencode-ai@1.19.5
from_npm copilot @github/copilot@1.0.102
