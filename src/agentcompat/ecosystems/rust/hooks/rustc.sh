#!/bin/sh
# RUSTC_WRAPPER: compile each test target with the canary at its end, where it sees the crate's own macros.
case "${AGENTCOMPAT_OBSERVE-}${1##*/} $* " in 1"rustc "*" --test "*) ;; *) exec "$@" ;; esac
. "${0%/*}/../settings.sh"

root=
for argument; do
    case $argument in *.rs) root=$argument && break ;; esac
done
# Beside the crate's root, so that its modules are found.
copy=$root-$$.rs
[ -f "$root" ] && cp "$root" "$copy" 2>/dev/null || exec "$@"
attributes='#[core::prelude::v1::test] #[ignore]'
cat >>"$copy" <<CANARY

$attributes fn ${agentcompat_canary}_a() { assert_eq!(1, 2); }
$attributes fn ${agentcompat_canary}_b() { assert_ne!(1, 1); }
$attributes fn ${agentcompat_canary}_c() { assert!(1 == 2); }
CANARY

compile_copy() {
    previous=
    for argument; do
        shift
        case $previous$argument in
        --out-dir?*) folder=$argument ;;
        --crate-name?*) name=$argument ;;
        -Cextra-filename=*) suffix=${argument#*=} ;;
        esac
        previous=$argument
        if [ "$argument" = "$root" ]; then argument=$copy; fi
        set -- "$@" "$argument"
    done
    "$@" "--remap-path-prefix=$copy=$root"
}

messages=$agentcompat_reports/rustc-$$
compile_copy "$@" 2>"$messages"
status=$?
rm -f "$copy"
# If the copy with the canary did not compile, compile the project's own file.
[ "$status" = 0 ] || exec "$@"
sed "s/\.rs-$$\.rs/.rs/g" "$folder/$name$suffix.d" >"$messages.d" && cat "$messages.d" >"$folder/$name$suffix.d"
cat "$messages" >&2
