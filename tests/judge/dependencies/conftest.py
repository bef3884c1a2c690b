from tests.support.dependencies import survey

__all__ = ["survey"]
