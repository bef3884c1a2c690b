# give_way VARIABLE VALUE OURS: a Makefile's default applies only to a variable that is not set.
give_way() {
    if [ "$2" = "$3" ] && grep -Eqs "$1 *\\?=|\\{$1:?[-=][^}]" Makefile makefile GNUmakefile; then unset "$1"; fi
}

for variable in $agentcompat_added; do
    eval "give_way $variable \"\${$variable-}\" \"\$agentcompat_added_$variable\""
done
# A Makefile's own choice of shell still wins over this one.
if [ "$hooks" = "${hooks#* }" ] && grep -qs PYTHONPATH Makefile makefile GNUmakefile && make --eval=A=1 -v >/dev/null 2>&1; then
    set -- "--eval=SHELL=$hooks/python/sh" "$@"
fi
set -- -k "$@"
