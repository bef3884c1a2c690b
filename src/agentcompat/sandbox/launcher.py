"""The shell script that every sandbox starts, and that becomes the command.

It talks over the standard streams, the only channel that every container engine has. It prints a
mark once the sandbox has started, waits for one line of variables, then prints a mark for each service
that is ready, and waits for an empty line. So neither a sandbox's failure nor a service's is ever
taken for the command's, nor the other way round, and no key is on a command line.
"""

import os
import shlex
from collections.abc import Mapping

from agentcompat.sandbox.command import Command

MARK = b"agentcompat: step done\n"

_OPENING = """\
_newline='
'
cd "$1" || exit
shift
unset OLDPWD
echo 'agentcompat: step done' >&2
IFS= read -r _variables || exit
eval "$_variables"
"""

# In a subshell, so that a service is no child of the command, which might wait for it.
# Its arguments: where output goes, the service, `ready`, and how often to look for a listener if that is unset.
_SERVICE = """\
_listeners() {
    cat /proc/net/tcp /proc/net/tcp6 /proc/net/unix 2>/dev/null | {
        _count=0
        while read -r _ _ _ _state _; do
            case $_state in 0A | 00010000) _count=$((_count + 1)) ;; esac
        done
        echo "$_count"
    }
}
_service() (
    exec </dev/null >>"$1" 2>&1
    _looks=$4
    [ "$_looks" = 0 ] || _before=$(_listeners)
    /bin/sh -c "$2" &
    _running=$! _said_before=
    until _said=$(/bin/sh -c "$3" 2>&1) && { [ "$_looks" -le 0 ] || [ "$(_listeners)" -gt "$_before" ]; }; do
        [ "$_said" = "$_said_before" ] || printf 'ready: %s\\n' "$_said"
        _said_before=$_said _looks=$((_looks - 1))
        if [ -n "$_running" ] && ! kill -0 "$_running" 2>/dev/null; then
            wait "$_running" || exit  # a service that exits with 0 has left a daemon, or is done
            _running= _looks=$((_looks < 20 ? _looks : 20))
        fi
        PATH=$PATH:/usr/bin:/bin sleep 0.05
    done
)
"""
_LOOKS_A_SECOND = 20
_LISTENER_SECONDS = 10


def launcher_argv(command: Command, services_output: str) -> list[str]:
    """`services_output` is a path inside, where what the services print goes."""
    script = _OPENING + (_SERVICE if command.services else "")
    for service in command.services:
        seconds = 0 if service.ready else min(_LISTENER_SECONDS, service.timeout / 4)
        looks = str(int(seconds * _LOOKS_A_SECOND))
        start = shlex.join(["_service", services_output, service.command, service.ready or ":", looks])
        script += f"{start} || exit\necho 'agentcompat: step done' >&2\nread -r _go_on || exit\n"
    return ["/bin/sh", "-c", script + 'exec "$@"', "sh", str(command.cwd), *command.argv]


def variables_line(command: Command, defaults: Mapping[str, str]) -> bytes:
    """The line that the launcher waits for."""
    variables = {**defaults, **command.env}
    variables["PATH"] = ":".join([*map(str, command.path_first), variables["PATH"]])
    words = " ".join(shlex.quote(f"{name}={value}") for name, value in variables.items())
    return os.fsencode("export " + words.replace("\n", "'\"$_newline\"'") + "\n")
