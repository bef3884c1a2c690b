"""The public repositories on which `init` is measured. All were chosen before any was tried.

Their suites take seconds, and their dependencies come from PyPI or npm; those in Go and Rust have none.
"""

DEVELOPMENT = (
    "pallets/markupsafe",
    "carltongibson/django-filter",
    "encode/starlette",
    "fastapi/full-stack-fastapi-template",
    "pallets/click",
    "python-humanize/humanize",
    "theskumar/python-dotenv",
    "hukkin/tomli",
    "jpadilla/pyjwt",
    "python-poetry/cleo",
    "TanStack/store",
    "bombshell-dev/clack",
    "unjs/ufo",
    "ljharb/qs",
    "sindresorhus/p-limit",
    "expressjs/cors",
    "vercel/ms",
    "google/uuid",
    "go-chi/chi",
    "rapidfuzz/strsim-rs",
)
"""`init` was improved with these in view."""

HELD_OUT = (
    "marshmallow-code/marshmallow",
    "tkem/cachetools",
    "jazzband/django-taggit",
    "miguelgrinberg/microblog",
    "astanin/python-tabulate",
    "pmndrs/zustand",
    "fastify/fastify-plugin",
    "chalk/chalk",
    "gorilla/mux",
    "withoutboats/heck",
)
"""These were first tried when `init` was finished, and are reported apart. It has since been mended for two."""
