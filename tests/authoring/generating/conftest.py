from tests.support.mining import shop

__all__ = ["shop"]
