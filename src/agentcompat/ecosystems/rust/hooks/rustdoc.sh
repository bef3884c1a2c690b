#!/bin/sh
# Save rustdoc's report of the doctests. They run in their own processes, whose output it captures.
rustdoc=${AGENTCOMPAT_RUSTDOC:-${CARGO%/*}/rustdoc}
[ -n "${AGENTCOMPAT_RUSTDOC-}" ] || [ -x "$rustdoc" ] || rustdoc=rustdoc
case "${AGENTCOMPAT_OBSERVE-} $* " in 1*" --test "*) ;; *) exec "$rustdoc" "$@" ;; esac
. "${0%/*}/../settings.sh"
unset AGENTCOMPAT_OBSERVE
[ -z "$agentcompat_rust_only" ] || exit 0

# `cargo test -q` asks for dots in place of names.
for argument; do
    shift
    case $argument in --quiet | -q) argument=--format=pretty ;; esac
    set -- "$@" "$argument"
done
report=$(mktemp -d "$agentcompat_reports/rustdoc-XXXXXXXX")
printf '%s\n' "$PWD" >"$report/folder"
{
    "$rustdoc" "$@"
    echo $? >"$report/status"
} | tee "$report/output"
read -r status <"$report/status"
[ "$status" = 0 ] || : >"${AGENTCOMPAT_FAILED:-/dev/null}"
exit "$status"
