"""The sizes past which input is refused or cut. docs/reference/limits.md states them for users."""

MIB = 1024 * 1024

YAML_BYTES = 64 * MIB
YAML_DEPTH = 64
YAML_VALUE_WEIGHT = 32  # what each value counts towards YAML_BYTES, beside its text
PATCH_BYTES = 256 * MIB
PATCH_FILES = 25_000
PATCH_DEPTH = 100  # of folders
MANIFEST_BYTES = 64 * MIB
TEST_REPORT_BYTES = 128 * MIB
OUTPUT_BYTES = 32 * MIB  # kept of each stream of each command
REPORT_DETAIL_BYTES = 8 * MIB  # of all trials in one HTML report, once compressed
WEBHOOK_BODY_BYTES = 25 * MIB  # GitHub sends nothing larger
MCP_REQUEST_BYTES = 32 * MIB  # over HTTP
MCP_FILE_BYTES = 16 * MIB  # of a file that `read_file` reads
IMPORT_BYTES = 512 * MIB  # of a file of instances or predictions
