"""Run work on an existing Dask cluster that shares no file system with us."""
