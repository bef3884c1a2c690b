case ${PYTHONPATH-} in
"$hooks/python" | "$hooks/python":*) ;;
*) export PYTHONPATH="$hooks/python${PYTHONPATH:+:$PYTHONPATH}" ;;
esac
