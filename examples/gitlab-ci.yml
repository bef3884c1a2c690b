# Add to .gitlab-ci.yml, and put your copy of agentcompat in place of git.example.com/OWNER.
agent-contract:
  image: python:3.13
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GIT_DEPTH: "0"
    AGENTCOMPAT_CACHE_DIR: /tmp/agentcompat-cache
  before_script:
    - apt-get update -qq && apt-get install -y -qq bubblewrap
    - python -I -m venv /tmp/agentcompat
    - /tmp/agentcompat/bin/pip install -q git+https://git.example.com/OWNER/agentcompat.git
  script:
    # At the base commit, nothing that the merge request brings is on disk to be trusted.
    - git checkout -q --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - >-
      /tmp/agentcompat/bin/agentcompat check --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "$CI_COMMIT_SHA"
      --junit-output agentcompat.xml --html-output agentcompat.html
  artifacts:
    when: always
    expose_as: agentcompat report
    paths: [agentcompat.html]
    reports:
      junit: agentcompat.xml
