export PYTHONPATH="$agentcompat_added_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}"
# For a pytest that the hooks cannot reach. The plugin takes this out again.
export PYTEST_ADDOPTS="$agentcompat_added_PYTEST_ADDOPTS${PYTEST_ADDOPTS:+ $PYTEST_ADDOPTS}"
