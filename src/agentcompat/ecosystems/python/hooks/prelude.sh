export PYTHONPATH="$agentcompat_added_PYTHONPATH${PYTHONPATH:+:$PYTHONPATH}"
# Fallback for a pytest that the hooks cannot reach. The plugin removes it again.
export PYTEST_ADDOPTS="$agentcompat_added_PYTEST_ADDOPTS${PYTEST_ADDOPTS:+ $PYTEST_ADDOPTS}"
