"""Other harnesses' formats: SWE-bench, Harbor and ATIF."""
