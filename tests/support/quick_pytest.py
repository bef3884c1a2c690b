"""Settings for the small projects' pytest, which the tests start hundreds of times."""

# Loading every installed plugin takes longer than the tests, and so does the search for unraisable exceptions.
QUICK_PYTEST = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", "PYTEST_ADDOPTS": "-p no:unraisableexception"}
